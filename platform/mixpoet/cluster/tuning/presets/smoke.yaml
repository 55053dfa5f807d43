# Four toy trials, to see that a search works.
name: smoke-search
train: smoke
space:
  alpha: {low: 0.1, high: 10.0, log: true}
  beta: {low: 0.1, high: 10.0, log: true}
  latent_size: {choices: [4, 8, 16]}
trials: 4
objective: {keywords: 16}
