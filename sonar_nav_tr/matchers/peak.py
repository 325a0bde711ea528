"""Whether a volume of correlation scores holds one peak that chance does not explain."""

import math
from typing import NamedTuple

import numpy as np

MIN_SCORE = 3.3
_NOTABLE_SCORE = MIN_SCORE - 1
"""Lower scores can neither be the peak nor rival it."""
_PEAK_SIGMA = 0.8
"""The half width of a correlation peak, in cells."""
_OUTLIER_COST = 14.0
"""The most that lying far from the prediction costs, since odometry does slip."""
_MAX_SPREAD = 3.0
_TEMPERING = 4
"""Half the log odds that Gaussian scores would give, since real tails are longer."""
_FLOOR = np.diag([0.18, 0.18, 0.35]) ** 2
"""What interpolation and resampling leave unknown of even a perfect peak."""


class Peak(NamedTuple):
    offset: np.ndarray
    """From the middle of the volume, in indices, as is the covariance."""
    covariance: np.ndarray
    score: float


def find_peak(scores: np.ndarray, prior: np.ndarray) -> Peak | None:
    """`scores` is (columns, rows, turns) in standard deviations, centred on the prediction.

    None if the best peak is weak, on the rim, a ridge, or one of several.
    """
    places = np.transpose(np.unravel_index(np.flatnonzero(scores > _NOTABLE_SCORE), scores.shape))
    if not len(places):
        return None
    middle, widened = np.array(scores.shape) // 2, prior + _PEAK_SIGMA**2 * np.eye(3)
    distance = ((places - middle) @ np.linalg.inv(widened) * (places - middle)).sum(axis=1)
    # Twice the log odds. A wider prior holds more places for chance to be lucky in.
    chances = min(math.log(np.linalg.det(widened) / _PEAK_SIGMA**6), _OUTLIER_COST)
    cost = np.minimum(distance + chances, chances / 2 + _OUTLIER_COST)
    odds = np.square(scores[tuple(places.T)]) - cost
    best, index = float(odds.max()), places[odds.argmax()]
    inside = (index > 0) & (index < 2 * middle)
    if best < MIN_SCORE**2 or not inside[:2].all():
        return None
    weights = np.exp((odds - best) / _TEMPERING)
    spread = ((places - index).T * weights) @ (places - index) / weights.sum()
    if spread[0, 0] + spread[1, 1] > _MAX_SPREAD**2:
        return None
    return Peak(index - middle + _summit(scores, index, inside), spread + _FLOOR, math.sqrt(best))


def _summit(scores: np.ndarray, index: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """From `index` to the top of a parabola through its neighbours, along the chosen axes."""
    offset = np.zeros(3)
    for step in np.eye(3, dtype=int)[axes]:
        before, at, after = (scores[tuple(index + side * step)] for side in (-1, 0, 1))
        curvature = max(2 * at - before - after, 1e-6)
        offset += step * np.clip((after - before) / (2 * curvature), -1, 1)
    return offset
