# The paper's model, with a latent size of its own for each factor. Meant for GPUs: trials take one each.
name: subspaces
train: paper
fixed: {recipe: ig, steps: 3000, batch_size: 512, learning_rate: 0.002, checkpoint_every: 1000}
space:
  alpha: {low: 0.1, high: 30.0, log: true}
  beta: {low: 0.1, high: 10.0, log: true}
  latent_size.experience: {low: 4, high: 128, log: true}
  latent_size.era: {low: 4, high: 128, log: true}
baseline: {alpha: 1.0, beta: 1.0, latent_size.experience: 128, latent_size.era: 128}
trials: 32
minutes: 120
