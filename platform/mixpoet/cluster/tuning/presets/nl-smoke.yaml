# Three toy trials of a poet that learns from prose.
name: nl-smoke-search
train: nl-smoke
space:
  learning_rate: {low: 0.003, high: 0.05, log: true}
  hidden_size: {choices: [32, 64]}
trials: 3
objective: {keywords: 10}
