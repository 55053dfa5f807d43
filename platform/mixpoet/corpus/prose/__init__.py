"""Ordinary prose to a corpus of sentences, with the sound of each word."""
