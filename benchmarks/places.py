"""Posts as points for DBSCAN. A peer's script imports this, so it must not import topicsmith."""

import numpy as np
import polars as pl

METRES_PER_DEGREE = 111_195


def scaled_coordinates(posts: pl.DataFrame, metres: float, seconds: float) -> np.ndarray:
    """East, north and time, in units of the radii."""
    north = pl.col("lat") * METRES_PER_DEGREE / metres
    east = pl.col("lon") * pl.col("lat").median().radians().cos() * METRES_PER_DEGREE / metres
    return posts.select(east, north, pl.col("time").dt.epoch("s") / seconds).to_numpy()
