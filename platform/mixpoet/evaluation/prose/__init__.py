"""Measures of a poet that learns from prose."""
