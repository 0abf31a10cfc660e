"""The widths of vectors, which decide how tables are laid out. Importing these needs no Numba."""

LANES = 8
WIDE = 2 * LANES


def padded(length: int, multiple: int = LANES) -> int:
    return -(-length // multiple) * multiple
