"""Comparing models fairly: a split without leaks, baselines, paired errors, and a search."""
