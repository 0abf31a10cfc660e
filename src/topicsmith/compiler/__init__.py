"""A sized network to a plan, to readable Numba source, to a cached module."""
