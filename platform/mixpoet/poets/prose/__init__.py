"""The poet that learns from prose."""
