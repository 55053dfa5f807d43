# The language model that `mixpoet evaluate` scores fluency and coherence with. It sees no keyword and no label.
name: scorer
vocabulary: 6144
storage: int8
model: {recipe: basic, decoder: transformer, embedding_size: 256, hidden_size: 704, layers: 4, heads: 4, keyword_size: 8, dropout: 0.05}
keywordless: 1
seed: 1
steps: 6000
batch_size: 512
learning_rate: 0.003
weight_decay: 0.1
log_every: 200
checkpoint_every: 2000
stages:
  - {name: pretrain, share: 1, kinds: [whole, excerpt]}
