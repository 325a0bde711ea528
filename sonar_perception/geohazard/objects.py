"""From a model's maps to separate objects, each with a score."""

from collections.abc import Iterator

import numpy as np

from sonar_core.detection import Region, regions
from sonar_core.filters import blur, resize
from sonar_core.frame import Frame
from sonar_perception.geohazard.roughness import Roughness
from sonar_perception.geohazard.splitting import split

_MIN_CELLS = 4
_CLEAR_CENTRE, _CLEAR_BOULDER_CELLS, _CLEAR_ROCK_CELLS = 0.68, 20, 400
_MAX_BOULDER_CELLS = 600
"""Anything larger is scored as rock, whatever centres it has in it."""
_DOUBT = 6
"""Training scenes are far richer in boulders than the seabed is, which makes a model bold."""
_SMOOTHING = 2.5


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


def objects(
    frame: Frame,
    mask: np.ndarray,
    boulder_cells: float,
    probability: np.ndarray,
    centres: np.ndarray | None = None,
    *,
    min_score: float,
) -> Iterator[tuple[Region, float]]:
    rough = Roughness(frame)
    for blob in regions(mask, _MIN_CELLS):
        if centres is not None and _best_case(blob, probability) < min_score:
            continue
        is_outcrop = max(blob.mask.shape) > 2 * boulder_cells or blob.mask.sum() > boulder_cells**2
        for region in [blob] if is_outcrop else split(blob, centres):
            if (score := _score(region, probability, centres, rough)) >= min_score:
                yield region, score


def _best_case(blob: Region, probability: np.ndarray) -> float:
    """No part of it can score more. Most blobs are faint, and this spares splitting them."""
    highest = float(probability[blob.window].max())
    return max(highest**_DOUBT, highest * min(blob.mask.size / _CLEAR_ROCK_CELLS, 1) ** 0.25)


def _score(
    region: Region,
    probability: np.ndarray,
    centres: np.ndarray | None,
    rough: Roughness,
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
        as_rock *= rough.of(region)
    return max(as_boulder, as_rock)
