"""From a model's maps to separate objects, each with a score."""

from collections.abc import Callable, Iterator
from functools import cache

import numpy as np

from sonar_core.amplitude import contrast
from sonar_core.detection import Region, regions
from sonar_core.filters import blur, resize
from sonar_core.frame import Frame
from sonar_perception.geohazard.splitting import split

_MIN_CELLS = 4
_CLEAR_CENTRE, _CLEAR_BOULDER_CELLS, _CLEAR_ROCK_CELLS = 0.75, 20, 400
_MAX_BOULDER_CELLS = 600
"""Anything larger is scored as rock, whatever centres it has in it."""
_DOUBT = 6
"""Training scenes are far richer in boulders than the seabed is, which makes a model bold."""
_SMOOTHING = 2.5
_ROCK_CONTRAST, _ROUGHER = 0.28, 1.8


def hazard_mask(
    probability: np.ndarray, threshold: float, region_threshold: float, boulder_cells: float
) -> np.ndarray:
    """Outcrops, which are over `boulder_cells` long, reach out to the lower `region_threshold`."""
    mask = probability >= threshold
    if region_threshold < threshold and mask.any():
        rows, columns = probability.shape
        halved = blur(resize(probability, (-(-rows // 2), -(-columns // 2))), _SMOOTHING / 2)
        wide = (resize(halved, (rows, columns)) >= region_threshold) & (probability > 0)
        for region in regions(wide, max(_CLEAR_ROCK_CELLS, int(boulder_cells**2 / 2))):
            mask[region.window] |= region.mask
    return mask


def roughness(frame: Frame) -> np.ndarray:
    """(rows, columns), 0 to 1: whether the seabed has the contrast that rock must have.

    A network sees contrast stretched, so to it the clods of trawled mud can look like rubble.
    Rock casts real shadows or, if the sonar compresses them, is far rougher than what is round it.
    """
    local = contrast(frame.amplitude, frame.valid)
    needed = min(_ROCK_CONTRAST, _ROUGHER * float(np.median(local[frame.valid][::7])))
    return np.clip(4 * local / np.float32(max(needed, 1e-3)) - 3, 0, 1)


def objects(
    frame: Frame,
    mask: np.ndarray,
    boulder_cells: float,
    probability: np.ndarray,
    centres: np.ndarray | None = None,
) -> Iterator[tuple[Region, float]]:
    rough = cache(lambda: roughness(frame))
    for blob in regions(mask, _MIN_CELLS):
        is_outcrop = max(blob.mask.shape) > 2 * boulder_cells or blob.mask.sum() > boulder_cells**2
        for region in [blob] if is_outcrop else split(blob, centres):
            yield region, _score(region, probability, centres, rough)


def _score(
    region: Region,
    probability: np.ndarray,
    centres: np.ndarray | None,
    rough: Callable[[], np.ndarray],
) -> float:
    """A boulder needs a clear centre and more than a few cells. Rock needs many cells."""
    peak, cells = region.peak(probability), int(region.mask.sum())
    if centres is None:  # Such a model knows only regions, and its threshold is already their best.
        return 1 - (1 - peak) ** 3
    centre = min(float(centres[region.window][region.mask].max()) / _CLEAR_CENTRE, 1)
    as_boulder = (
        (cells < _MAX_BOULDER_CELLS)
        * peak**_DOUBT
        * centre
        * min(cells / _CLEAR_BOULDER_CELLS, 1) ** 0.25
    )
    as_rock = peak * min(cells / _CLEAR_ROCK_CELLS, 1) ** 0.25
    if as_rock > max(as_boulder, 0.5):
        as_rock *= float(np.median(rough()[region.window][region.mask]))
    return max(as_boulder, as_rock)
