"""What the one training loop needs to learn from prose."""
