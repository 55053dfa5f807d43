"""Torch modules: the generator, its latents and the baselines' styles."""
