"""Whether two ways of cutting a line into frames give the same mosaic."""

from collections.abc import Iterable
from contextlib import closing

import numpy as np

from sonar_core.amplitude import from_grey
from sonar_core.frame import Frame
from sonar_core.grid import Grid
from sonar_core.mosaic import Mosaic


def agreement(a: Iterable[Frame], b: Iterable[Frame], slack_db: float = 0.5) -> float:
    """The share of the cells in both mosaics that agree."""
    (first, grid), (second, other_grid) = _mosaic(a), _mosaic(b)
    second = grid.sample(second, other_grid, nearest=True)
    both = (first > 0) & (second > 0)
    ratio = (from_grey(first)[both] + 1e-3) / (from_grey(second)[both] + 1e-3)
    return float((np.abs(20 * np.log10(ratio)) <= slack_db).mean())


def _mosaic(frames: Iterable[Frame]) -> tuple[np.ndarray, Grid]:
    with closing(Mosaic()) as mosaic:
        for frame in frames:
            mosaic.add(frame)
        return mosaic.preview(20_000)
