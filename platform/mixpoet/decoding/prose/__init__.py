"""Rhyming lines from a model of prose: by search, or by sampling and filtering."""
