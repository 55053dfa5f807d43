name: tales
corpus: null
init: null
seed: 0
vocabulary: 2048
prose:
  embedding_size: 4
  hidden_size: 4
  layers: 1
  dropout: 0.0
  window: 16
  rivals: 128
  topics: 3
  ngram: 0.1
storage: fp32
steps: 8
batch_size: 4
learning_rate: 0.02
weight_decay: 0.05
stages:
- name: pretrain
  share: 1.0
  rate: 1.0
  kinds:
  - whole
  - half
  labelled: null
  balance: 0.0
  own: null
  likelihood_only: false
workers: 1
device: auto
threads: null
log_every: 4
checkpoint_every: 4
result: last
