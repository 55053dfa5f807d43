# A short, gentle continuation of the shipped model on two workers.
preset: starter
name: demo
init: zh
max_poems: 20000
workers: 2
device: cpu
steps: 20
batch_size: 16
learning_rate: 0.00002
kl_annealing: 0
log_every: 5
validation_poems: 128
stages:
  - {name: finetune, share: 1, kinds: [whole], labelled: 0.35, balance: 0.4}
