# The equal budget of the comparison in docs/results.md. Set `recipe` and `name` for each row.
preset: paper
steps: 2500
batch_size: 512
learning_rate: 0.002
checkpoint_every: 2500
log_every: 250
stages:
  - {name: warm-up, share: 0.4, likelihood_only: true}
  - {name: pretrain, share: 0.5, rate: 0.7}
  - {name: finetune, share: 0.1, rate: 0.2, labelled: 1, balance: 0.7}
