# zh, taught the factors and characters of a small corpus: mixpoet train finetune corpus=corpora/moods name=moods
preset: starter
name: finetuned
init: zh
background: default
max_poems: 30000
new_characters: 1024
steps: 160
batch_size: 32
learning_rate: 0.0003
weight_decay: 0
kl_annealing: 0
log_every: 10
checkpoint_every: 80
validation_poems: 128
stages:
  - {name: finetune, share: 1, kinds: [whole, excerpt], own: 0.4, balance: 0.4}
