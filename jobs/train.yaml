# mixpoet jobs submit jobs/train.yaml corpus=s3://BUCKET/corpora/default workers=8 train="steps=40000 name=zh"
values: {corpus: null, preset: starter, workers: 1, train: ""}
steps:
  - {command: train, arguments: [$preset, corpus=$corpus, workers=$workers, $train...]}
