# The shipped Dutch poet: an LSTM on 7 million words of prose.
name: nl
prose: {}
vocabulary: 20480
storage: int8
steps: 10000
batch_size: 48
learning_rate: 0.005
weight_decay: 0.05
log_every: 50
checkpoint_every: 500
