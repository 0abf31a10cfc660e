"""Held-out likelihood: exact where that is affordable, and otherwise with a standard error."""
