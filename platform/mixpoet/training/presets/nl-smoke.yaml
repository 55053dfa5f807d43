# A poet from prose at a toy size, for tests. Its poems rhyme and mean nothing.
preset: nl
name: nl-smoke
prose: {embedding_size: 32, hidden_size: 48, window: 16, rivals: 128, topics: 4}
vocabulary: 2048
storage: fp32
steps: 60
batch_size: 16
learning_rate: 0.02
log_every: 10
checkpoint_every: 30
