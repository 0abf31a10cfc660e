"""The Earth in nested square cells of equal area."""

import math

import numpy as np

from topicsmith.events import earth
from topicsmith.events.arrays import Floats, Ints, ranked

SMALLEST = 100.0  # metres along a side; each level doubles it
N_LEVELS = 19  # the next would hold the whole Earth
# A Gaussian of this standard deviation is as spread out as a cell: 2 pi e s^2 = side^2. Places are
# taken to be this uncertain, so an event gains nothing from being sharper than the background.
BLUR = SMALLEST / math.sqrt(2 * math.pi * math.e)

# Off centre, so that the edges of large cells do not all meet in the busiest place.
_ORIGIN = 2**N_LEVELS // 2 - 21_845


class Cells:
    """The cells that hold some places, on a sinusoidal map centred where most of them are."""

    def __init__(self, lat: Floats, lon: Floats) -> None:
        meridian = np.bincount(np.rint(lon % 360).astype(np.int64)).argmax()
        east = np.radians((lon - meridian + 180) % 360 - 180) * np.cos(np.radians(lat))
        x, y = (
            _spaced_bits(np.floor(angle * earth.RADIUS / SMALLEST).astype(np.int64) + _ORIGIN)
            for angle in (east, np.radians(lat))
        )
        self._codes, self._smallest = ranked(x | y << 1)

    def of_level(self, level: int) -> Ints:
        """Each place's cell, numbered from 0."""
        return np.asarray(np.take(np.cumsum(self._begins(level)) - 1, self._smallest))

    def count(self, level: int) -> int:
        return int(self._begins(level).sum())

    def _begins(self, level: int) -> Ints:
        return np.asarray(np.diff(self._codes >> 2 * level, prepend=-1) != 0, dtype=np.int64)


def _spaced_bits(numbers: Ints) -> Ints:
    """With a zero after each bit. Two of these interleave to a code whose prefixes are cells."""
    table = sum((np.arange(1024) >> bit & 1) << 2 * bit for bit in range(10))
    return np.asarray(np.take(table, numbers & 1023) | np.take(table, numbers >> 10) << 20)
