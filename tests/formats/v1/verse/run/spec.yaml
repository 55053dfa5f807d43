name: smoke
corpus: null
forms:
- jueju5
- jueju7
- lushi5
- lushi7
max_poems: 4000
init: null
seed: 0
vocabulary: 128
model:
  recipe: aus
  decoder: gru
  encoder: gru
  embedding_size: 4
  hidden_size: 4
  encoder_size: 4
  context_size: 4
  keyword_size: 4
  factor_size: 4
  latent_size: 4
  latent_signal: 0.1
  window: 3
  layers: 4
  heads: 8
  tied: true
  dropout: 0.0
decoding:
  beam: 4
  commit: true
  infer: class
  latent: 1.0
  noise: 0.0
  whim: 0.0
  stock: 0.0
  argument: 0.0
  plan: 0.0
  style: 0.0
storage: fp32
alpha: 1.0
beta: 1.0
bow: 1.0
free_nats: 0.0
kl_annealing: 0.3
discriminator_updates: 2
keywordless: 0.08
steps: 8
batch_size: 4
learning_rate: 0.01
weight_decay: 0.01
stages:
- name: pretrain
  share: 0.8
  rate: 1.0
  kinds:
  - whole
  - half
  labelled: null
  balance: 0.0
  likelihood_only: false
- name: finetune
  share: 0.2
  rate: 0.3
  kinds:
  - whole
  - half
  labelled: 1.0
  balance: 0.5
  likelihood_only: false
workers: 1
device: auto
threads: null
log_every: 4
checkpoint_every: 4
validation_poems: 128
