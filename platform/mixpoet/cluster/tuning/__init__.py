"""Hyperparameter search with Ray Tune, Optuna and ASHA."""
