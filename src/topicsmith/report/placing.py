"""Places on a map for things of which only the likenesses are known."""

import numpy as np
from numpy.typing import NDArray

from topicsmith.blas import one_blas_thread

Floats = NDArray[np.float64]

_N_STEPS, _N_NUDGES = 150, 40
_GAP = 0.008


def place(likeness: Floats, radii: Floats) -> Floats:
    """Things x 2, in about the unit square: alike ones near each other, and discs apart.

    This is t-SNE (van der Maaten and Hinton 2008) on ranks of likeness, started from the principal
    axes. Those alone would heap most topics in one corner.
    """
    n = len(likeness)
    if n < 3:
        return np.column_stack([(np.arange(n) + 1) / (n + 1), np.full(n, 0.5)])
    ranks = np.argsort(np.argsort(-likeness, axis=1, kind="stable"), axis=1)
    wanted = 1 / (1 + ranks + np.eye(n)) ** 1.5
    np.fill_diagonal(wanted, 0)
    wanted = ((wanted + wanted.T) / (2 * wanted.sum())).astype(np.float32)
    centred = wanted - wanted.mean(axis=0) - wanted.mean(axis=1)[:, None] + wanted.mean()
    with one_blas_thread():  # the steps below would magnify any difference in rounding
        axes = np.linalg.eigh(centred)[1][:, -2:]
    # Points are complex numbers. The spiral parts those that would start in one place.
    points = (axes[:, 1] + 1j * axes[:, 0] + 0.01 * np.exp(2.4j * np.arange(n))).astype("complex64")
    speed = np.zeros_like(points)
    for _ in range(_N_STEPS):
        apart = points[:, None] - points
        near = 1 / (1 + apart.real**2 + apart.imag**2)
        pull = (wanted - near / (near.sum() - n)) * near
        speed = 0.8 * speed - n * (pull * apart).sum(axis=1)
        points += speed
    x, y = ((v - v.min()) / max(np.ptp(v), 1e-9) for v in (points.real, points.imag))
    points = x + 1j * y
    for _ in range(_N_NUDGES):
        apart = points[:, None] - points
        distance = np.abs(apart).clip(1e-9)
        overlap = (radii[:, None] + radii + _GAP - distance).clip(0)
        points = points + (apart * (overlap / distance)).sum(axis=1) / 3
    return np.column_stack([points.real, points.imag]).astype(np.float64)
