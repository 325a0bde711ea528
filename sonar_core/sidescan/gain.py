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
    lit = levels > column_quantile(levels, 0.7) + SHADOW
    return column_quantile(np.where(lit, levels, np.nan), 0.5)


def _fit(
    levels: np.ndarray, range_bins: np.ndarray, recency: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Robust backfitting of log level = beam[angle] + loss[range]."""
    beam, loss = np.nan_to_num(fill_gaps(typical_level(levels))), np.zeros(len(_LOG_RANGES))
    seen = ~np.isnan(levels)
    rows, angle_bins = np.nonzero(seen)
    weight, range_bins = recency[rows, 0], range_bins[seen]
    residual = levels[seen].astype(float) - beam[angle_bins]
    for table, bins, smoothing in [(loss, range_bins, 1.0), (beam, angle_bins, 0.7)] * _ROUNDS:
        trust = weight / np.maximum(np.abs(residual), _OUTLIER)
        trust[residual < SHADOW] *= _SHADOW_WEIGHT
        sums = [np.bincount(bins, values, len(table)) for values in (trust * residual, trust)]
        total, count = gaussian_filter1d(np.array(sums, float), smoothing)
        change = np.nan_to_num(fill_gaps(total / np.where(count > 0, count, np.nan)))
        table += change
        residual -= change[bins]
    return beam, loss
