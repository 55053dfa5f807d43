# The shipped zh model: MixPoet-IG with a Transformer decoder, on all the verse of the corpus.
name: zh
vocabulary: 6144
storage: int8
model:
  recipe: ig
  decoder: transformer
  encoder: bag
  embedding_size: 448
  hidden_size: 1216
  layers: 4
  heads: 7
  encoder_size: 192
  keyword_size: 128
  factor_size: 32
  latent_size: 32
  dropout: 0.1
decoding: {beam: 4, commit: false, infer: weights, whim: 0.3, stock: 0.7, argument: 2.5, plan: 0.2, style: 1.0}
alpha: 10
beta: 2
bow: 0.1
free_nats: 1.5
kl_annealing: 0.03
steps: 20000
batch_size: 512
learning_rate: 0.002
weight_decay: 0.2
log_every: 200
checkpoint_every: 2000
stages:
  - {name: pretrain, share: 0.94, kinds: [whole, excerpt]}
  - {name: finetune, share: 0.06, rate: 0.08, kinds: [whole], labelled: 0.35, balance: 0.4}
