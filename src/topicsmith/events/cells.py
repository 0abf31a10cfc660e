"""The Earth in nested square cells of equal area."""

import math

import numpy as np

from topicsmith.corpus.tokens import Ids
from topicsmith.events import earth
from topicsmith.events.arrays import Floats, Ints, ranked

SMALLEST = 100.0  # metres along a side; each level doubles it
N_LEVELS = 19  # the next would hold the whole Earth
# A Gaussian of this standard deviation is as spread out as a cell: 2 pi e s^2 = side^2. Places are
# taken to be this uncertain, so an event gains nothing from being sharper than the background.
BLUR = SMALLEST / math.sqrt(2 * math.pi * math.e)

# Off centre, so that the edges of large cells do not all meet in the busiest place.
_ORIGIN = 2**N_LEVELS // 2 - 21_845
_UNKNOWN = 4 ** (N_LEVELS + 1)
_SPACED = np.sum([(np.arange(1024) >> bit & 1) << 2 * bit for bit in range(10)], axis=0)


class Cells:
    """The cells that hold some places, on a sinusoidal map centred where most of them are.

    Places that are unknown share a cell of their own, at every level.
    """

    def __init__(self, lat: Floats, lon: Floats) -> None:
        is_known = ~np.isnan(lat)
        lat, lon = lat[is_known], lon[is_known]
        meridian = np.bincount(np.rint(lon % 360).astype(np.int64)).argmax()
        east = np.radians((lon - meridian + 180) % 360 - 180) * np.cos(np.radians(lat))
        x, y = (
            _spaced_bits(np.floor(angle * earth.RADIUS / SMALLEST).astype(np.int64) + _ORIGIN)
            for angle in (east, np.radians(lat))
        )
        codes = np.full(len(is_known), _UNKNOWN)
        codes[is_known] = x | y << 1
        self._codes, self._smallest = ranked(codes)
        self._begins = np.diff(self._codes >> 2 * np.arange(N_LEVELS + 1)[:, None], prepend=-1) != 0
        self.counts = self._begins.sum(axis=1)  # by level, up to the whole Earth

    def of_level(self, level: int) -> Ids:
        """Each place's cell, numbered from 0."""
        return np.asarray((np.cumsum(self._begins[level], dtype=np.int32) - 1).take(self._smallest))


def _spaced_bits(numbers: Ints) -> Ints:
    """With a zero after each bit. Two of these interleave to a code whose prefixes are cells."""
    return np.asarray(_SPACED.take(numbers & 1023) | _SPACED.take(numbers >> 10) << 20)
