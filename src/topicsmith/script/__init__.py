"""Script text to a checked network. Nothing here imports Numba, and no script is ever executed."""
