"""Masks and batched search."""
