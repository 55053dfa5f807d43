# mixpoet jobs submit jobs/prepare.yaml corpus=s3://BUCKET/corpora/default
# With your own poems: prepare="s3://BUCKET/poems.csv --factor mood". For Dutch: prepare="--language nl".
values: {corpus: null, prepare: ""}
steps:
  - {command: prepare, arguments: [$prepare..., --out, $corpus]}
