# mixpoet jobs submit jobs/tune.yaml corpus=s3://BUCKET/corpora/default tune="trials=32 concurrency=8"
# It searches, and then trains the best trial's spec.
values: {corpus: null, search: weights, tune: "", train: ""}
steps:
  - {command: tune, arguments: [$search, corpus=$corpus, $tune...]}
  - {command: train, arguments: [$spec, $train...]}
