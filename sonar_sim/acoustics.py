"""What both sonars share: backscatter, shadow, layover and speckle."""

import numpy as np
from scipy.signal import lfilter

_NEAREST_M = np.float32(0.05)
_FINE_ROUGHNESS = np.float32(0.1)
"""Real sediment has roughness below the cell size, which keeps it from going dark at grazing."""
_MAX_AREA = 3
"""Of a steep cell, against a level one."""
_SETTLING_CELLS = 4
"""The filter that smears speckle is weak over its first cells, so they are dropped."""


def insonify(
    drop_m: np.ndarray, strength_db: np.ndarray, ground_m: np.ndarray, lambert: float
) -> tuple[np.ndarray, np.ndarray]:
    """Echo power and slant range of each cell along (beams, cells) profiles.

    `drop_m` is how far a cell lies below the sonar, and `ground_m` its evenly spaced ground range.
    Power is relative to level sand at the same range.
    """
    drop_m = np.maximum(drop_m, _NEAREST_M)
    slant_m = np.hypot(ground_m, drop_m)
    slope = -np.gradient(drop_m, ground_m[1] - ground_m[0], axis=1)
    area = np.hypot(1, slope)
    grazing = np.maximum(slope * ground_m + drop_m, 0) / (slant_m * area)
    # A cell is lit unless something nearer has already reached its angle from the vertical.
    tangent = ground_m / drop_m
    lit = tangent >= np.maximum.accumulate(tangent, axis=1)
    mean_drop_m = np.float32(drop_m.mean())
    level_grazing = mean_drop_m / np.hypot(ground_m, mean_drop_m)
    relative = (grazing + _FINE_ROUGHNESS) / (level_grazing + _FINE_ROUGHNESS)
    power = np.exp(strength_db * np.float32(np.log(10) / 10)) * relative ** np.float32(lambert)
    return power * np.minimum(area, _MAX_AREA) * lit, slant_m


def gather(values: np.ndarray, bins: np.ndarray, count: int) -> np.ndarray:
    """(beams, count): sums of values by fractional bin. Tall things arrive early: layover."""
    bins = np.clip(bins, -1, count)
    whole = np.floor(bins)
    later = (values * (bins - whole)).ravel()
    index = (whole.astype(np.int64) + 1 + (count + 3) * np.arange(len(values))[:, None]).ravel()
    size = len(values) * (count + 3)
    sums = np.bincount(index, values.ravel() - later, size) + np.bincount(index + 1, later, size)
    return sums.reshape(len(values), -1)[:, 1 : count + 1].astype(np.float32)


def speckle(
    rng: np.random.Generator, shape: tuple[int, int], looks: int, smear: tuple[float, float]
) -> np.ndarray:
    """Power of mean 1. `smear` is the field's correlation between neighbours on each axis."""
    rows, columns = (side + _SETTLING_CELLS for side in shape)
    field = rng.standard_normal((2 * looks, rows, columns), np.float32)
    for axis, kept in enumerate(smear, 1):
        if kept:
            taps = np.array([[np.sqrt(1 - kept**2), 0], [1, -kept]], np.float32)
            field = lfilter(*taps, field, axis=axis)
    return np.square(field[:, _SETTLING_CELLS:, _SETTLING_CELLS:]).mean(axis=0)
