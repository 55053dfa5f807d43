"""One loop, recipes as stages of updates, and checkpoints."""
