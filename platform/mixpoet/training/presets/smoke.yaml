# The paper's wiring at a toy size, for tests. Its poems are valid and meaningless.
name: smoke
max_poems: 4000
vocabulary: 1024
model: {embedding_size: 32, hidden_size: 48, encoder_size: 24, context_size: 24, keyword_size: 16, factor_size: 8, latent_size: 8, dropout: 0}
decoding: {beam: 4}
steps: 60
batch_size: 32
learning_rate: 0.01
discriminator_updates: 2
log_every: 10
checkpoint_every: 30
validation_poems: 128
stages:
  - {name: pretrain, share: 0.8}
  - {name: finetune, share: 0.2, rate: 0.3, labelled: 1, balance: 0.5}
