"""From a model's maps to separate objects, and the evidence for each."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from sonar_core.detection import Region, regions
from sonar_perception.geohazard.splitting import split

MIN_CELLS = 4
_OUTCROP_M2 = 12.0
"""The area of a round boulder about 4 m across."""
_SUREST = 1 - 1e-4


class Maps(NamedTuple):
    """(rows, columns) probabilities. A model that learned from masks gives no centres."""

    hazard: np.ndarray
    centres: np.ndarray | None = None


class Evidence(NamedTuple):
    """What is known of an object. A model's card has a weight for each part."""

    constant: float = 0
    log_odds: float = 0
    """Of a hazard, in its strongest tenth."""
    is_outcrop: float = 0
    """1 or 0. Boulders are rarer on the seabed than in training scenes, and rock is not."""

    @classmethod
    def of(cls, region: Region, hazard: np.ndarray, cell_m: float) -> "Evidence":
        return cls(1.0, _log_odds(region.peak(hazard)), float(is_outcrop(region, cell_m)))

    @classmethod
    def at_most(cls, blob: Region, hazard: np.ndarray, cell_m: float) -> "Evidence":
        """For any part of a blob. Most blobs are too faint to be worth splitting."""
        return cls(1.0, _log_odds(hazard[blob.window].max()), float(is_outcrop(blob, cell_m)))

    def probability(self, weights: Sequence[float]) -> float:
        return float(expit(np.dot(self, weights)))


def _log_odds(probability: float) -> float:
    return float(logit(min(float(probability), _SUREST)))


def is_outcrop(region: Region, cell_m: float) -> bool:
    return int(np.count_nonzero(region.mask)) * cell_m**2 > _OUTCROP_M2


def blobs(maps: Maps, threshold: float) -> Iterator[Region]:
    return regions(maps.hazard >= threshold, MIN_CELLS)


def objects(blob: Region, maps: Maps, boulder_cells: float) -> list[Region]:
    """An outcrop whole, or touching boulders apart. No boulder is over `boulder_cells` long."""
    is_long = max(blob.mask.shape) > 2 * boulder_cells
    if is_long or np.count_nonzero(blob.mask) > boulder_cells**2:
        return [blob]
    return split(blob, maps.centres)
