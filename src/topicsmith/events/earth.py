"""Places as points in space, in metres from the centre of a round Earth.

Distances between such points need no map projection, so they hold across the antimeridian, at the
poles and on every continent at once.
"""

import numpy as np

from topicsmith.events.arrays import Floats

RADIUS = 6_371_008.8  # metres


def to_points(lat: Floats, lon: Floats) -> Floats:
    north, east = np.radians(lat), np.radians(lon)
    ring = RADIUS * np.cos(north)
    return np.stack([ring * np.cos(east), ring * np.sin(east), RADIUS * np.sin(north)], axis=-1)


def to_degrees(points: Floats) -> tuple[Floats, Floats]:
    """(latitude, longitude) of the place above or below each point."""
    x, y, z = points.T
    return np.degrees(np.arctan2(z, np.hypot(x, y))), np.degrees(np.arctan2(y, x))


def compass(points: Floats) -> Floats:
    """The unit vectors to the east and north of each point: points x 2 x 3."""
    lat, lon = np.radians(to_degrees(points))
    east = np.stack([-np.sin(lon), np.cos(lon), np.zeros_like(lon)], axis=-1)
    north = np.stack([-np.sin(lat) * np.cos(lon), -np.sin(lat) * np.sin(lon), np.cos(lat)], axis=-1)
    return np.stack([east, north], axis=-2)


def chord(metres: float) -> float:
    """The straight distance between places this far apart on the ground."""
    return float(2 * RADIUS * np.sin(min(metres / (2 * RADIUS), np.pi / 2)))
