"""Normalising, vocabulary, request and response types."""
