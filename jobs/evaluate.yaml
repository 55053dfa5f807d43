# mixpoet jobs submit jobs/evaluate.yaml corpus=s3://BUCKET/corpora/default model=models:/zh/1
values: {corpus: null, model: null, evaluate: ""}
steps:
  - {command: evaluate, arguments: [$model, --corpus, $corpus, $evaluate...]}
