"""Rhyme books, forms and the checker."""
