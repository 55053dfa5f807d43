# mixpoet jobs submit jobs/resume.yaml run=5f0c2a… train=workers=4
values: {run: null, train: ""}
steps:
  - {command: train, arguments: [--resume, $run, $train...]}
