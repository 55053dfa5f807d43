# Do alpha, beta and the latent size matter? A small MixPoet-IG, at a minute or two a trial on one core.
name: weights
train: paper
fixed:
  recipe: ig
  forms: [jueju7]
  vocabulary: 2560
  encoder: bag
  embedding_size: 64
  hidden_size: 128
  context_size: 64
  encoder_size: 64
  keyword_size: 32
  factor_size: 16
  dropout: 0
  beam: 5
  steps: 900
  batch_size: 64
  learning_rate: 0.012
  checkpoint_every: 300
  validation_poems: 1024
  stages: [{name: pretrain, share: 1, balance: 0.5}]
space:
  alpha: {low: 0.1, high: 30.0, log: true}
  beta: {low: 0.1, high: 10.0, log: true}
  latent_size: {choices: [4, 16, 64]}
baseline: {alpha: 1.0, beta: 1.0, latent_size: 16}
trials: 16
