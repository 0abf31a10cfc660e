"""Restricted Boltzmann machines over sets of words, and over counts (replicated softmax)."""
