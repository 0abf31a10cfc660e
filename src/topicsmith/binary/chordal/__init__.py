"""Chordal graphs of words: searching for one, and the distributions that stand on it."""
