"""Ray start-up, Train and Tune."""
