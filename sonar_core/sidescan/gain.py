"""Gain normalisation: divides out what the sonar adds, from the seabed seen so far.

The memory is long, because a wreck or an outcrop can fill a whole frame. The gain glides from each
fit to the next, so it has no steps.
"""

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

from sonar_core.filters import column_quantile, fill_gaps, look_up, row_means
from sonar_core.sidescan.echoes import Echoes
from sonar_core.sidescan.memory import Memory

MEMORY_M = 150.0
SHADOW = np.log(0.4)
"""Seabed this much darker than its surroundings is in shadow, and says nothing about gain."""

_ANGLE_STEP, _RANGE_STEP = 0.02, 0.04
_ANGLES = np.arange(_ANGLE_STEP / 2, 5.5, _ANGLE_STEP)
"""acosh(slant range / altitude): even steps in ground range near nadir, in log range far out."""
_LOG_RANGES = np.arange(-3.0, 8.0, _RANGE_STEP)
_FADE_M = MEMORY_M / 3
_ROUNDS = 6
_RANGE_SMOOTHING, _ANGLE_SMOOTHING = 1.0, 0.7
"""In bins."""
_LIT_QUANTILE = 0.7
_OUTLIER, _SHADOW_WEIGHT = 0.15, 0.02


class BeamGain:
    """For pings of one side: a beam pattern, by angle, times a loss, by range."""

    def __init__(self) -> None:
        self._memory = Memory(MEMORY_M)
        self._fit: tuple[np.ndarray, np.ndarray] | None = None

    def normalise(
        self, echoes: Echoes, time_s: np.ndarray, seabed_m: np.ndarray, travel_m: float
    ) -> np.ndarray:
        """(pings, samples) in which typical seabed is 1. `seabed_m` is each ping's first return."""
        self._remember(echoes, time_s, seabed_m, travel_m)
        levels, range_bins = self._memory.tables
        beam, loss = _fit(levels, range_bins, np.exp(-self._memory.age_m / _FADE_M)[:, None])
        last_beam, last_loss = self._fit or (beam, loss)
        self._fit = beam, loss

        pings, samples = echoes.values.shape
        slant_m = np.maximum(np.arange(samples, dtype=np.float32), 1) * np.float32(echoes.step_m)
        angles = np.arccosh(np.maximum(slant_m / seabed_m[:, None].astype(np.float32), 1))
        glide = np.arange(1, pings + 1, dtype=np.float32)[:, None] / pings
        level = cv2.remap(
            np.array([last_beam, beam], np.float32),
            angles / np.float32(_ANGLE_STEP) - np.float32(0.5),
            np.repeat(glide, samples, axis=1),
            cv2.INTER_LINEAR,
            borderMode=cv2.BORDER_REPLICATE,
        )
        before, after = (
            np.interp(np.log(slant_m), _LOG_RANGES, each).astype(np.float32)
            for each in (last_loss, loss)
        )
        level += before + glide * (after - before)
        return echoes.values * np.exp(-level)

    def _remember(
        self, echoes: Echoes, time_s: np.ndarray, seabed_m: np.ndarray, travel_m: float
    ) -> None:
        samples = seabed_m[:, None] * np.cosh(_ANGLES) / echoes.step_m
        pings = np.broadcast_to(np.arange(len(samples))[:, None], samples.shape)
        _, by_angle = row_means(look_up(echoes.values, pings, samples), np.floor(time_s))
        _, heights_m = row_means(seabed_m[:, None], np.floor(time_s))
        log_ranges = np.log(heights_m * np.cosh(_ANGLES))
        range_bins = np.searchsorted(_LOG_RANGES[:-1], log_ranges - _RANGE_STEP / 2)
        self._memory.add(travel_m, log_of_heard(by_angle), range_bins)


def log_of_heard(amplitude: np.ndarray) -> np.ndarray:
    """NaN where it is 0."""
    return np.log(np.where(amplitude > 0, amplitude, np.float32(np.nan)))


def typical_level(levels: np.ndarray) -> np.ndarray:
    """The median of each column of log levels, outside shadow. NaN for an empty column."""
    lit = levels > column_quantile(levels, _LIT_QUANTILE) + SHADOW
    return column_quantile(np.where(lit, levels, np.nan), 0.5)


def _fit(
    levels: np.ndarray, range_bins: np.ndarray, recency: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Robust backfitting of log level = beam[angle] + loss[range]."""
    beam, loss = np.nan_to_num(fill_gaps(typical_level(levels))), np.zeros(len(_LOG_RANGES))
    # Angle by angle, so that each angle's levels lie together and are quick to add up.
    seen = ~np.isnan(levels.T)
    angle_bins, rows = np.nonzero(seen)
    weight, range_bins = recency[rows, 0], range_bins.T[seen]
    residual = levels.T[seen].astype(float) - beam[angle_bins]
    angles, starts = np.unique(angle_bins, return_index=True)
    for _ in range(_ROUNDS):
        terms = _weighted(residual, weight)
        sums = np.array([np.bincount(range_bins, each, len(loss)) for each in terms], float)
        change = _smoothed_mean(sums, _RANGE_SMOOTHING)
        loss += change
        residual -= change[range_bins]

        sums = np.zeros((2, len(beam)))
        sums[:, angles] = [np.add.reduceat(each, starts) for each in _weighted(residual, weight)]
        change = _smoothed_mean(sums, _ANGLE_SMOOTHING)
        beam += change
        residual -= change[angle_bins]
    return beam, loss


def _weighted(residual: np.ndarray, weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each residual times its trust, and that trust. Outliers and shadows have little."""
    trust = weight / np.maximum(np.abs(residual), _OUTLIER)
    trust[residual < SHADOW] *= _SHADOW_WEIGHT
    return trust * residual, trust


def _smoothed_mean(sums: np.ndarray, sigma_bins: float) -> np.ndarray:
    """From (2, bins) sums of weighted residuals and of weights. Empty bins are interpolated."""
    total, count = gaussian_filter1d(sums, sigma_bins)
    if not len(filled := np.flatnonzero(count > 0)):
        return np.zeros(len(count))
    return np.interp(np.arange(len(count)), filled, total[filled] / count[filled])
