# MixPoet-AUS at the paper's sizes, on quatrains. `recipe=ig`, `basic`, `fbasic`, `cvae`, `uspg` or `mrl` gives the others.
name: paper
forms: [jueju5, jueju7]
steps: 20000
stages:
  - {name: warm-up, share: 0.1, likelihood_only: true}
  - {name: pretrain, share: 0.8}
  - {name: finetune, share: 0.1, rate: 0.3, labelled: 1, balance: 0.7}
