# From sources to the alias that the endpoint follows. On a laptop or on 32 GPUs, only `workers` differs.
# mixpoet jobs submit jobs/pipeline.yaml corpus=s3://BUCKET/corpora/default workers=8
values: {corpus: null, preset: starter, workers: 1, prepare: "", train: "", evaluate: "", promote: ""}
steps:
  - {command: prepare, arguments: [$prepare..., --out, $corpus], unless_exists: $corpus}
  - {command: train, arguments: [$preset, corpus=$corpus, workers=$workers, $train...]}
  - {command: evaluate, arguments: [$model, --corpus, $corpus, $evaluate...]}
  - {command: models, arguments: [promote, $model, --corpus, $corpus, $promote...]}
