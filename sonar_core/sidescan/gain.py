"""Gain normalisation: divides out what the sonar adds, from the seabed seen so far.

The memory is long, because a wreck or an outcrop can fill a whole frame.
"""

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

from sonar_core.filters import column_quantile, fill_gaps, masked_resize

MEMORY_M = 150.0
ROW_M = 1.5
"""Pings are averaged over this much travel into one row of memory."""
SHADOW = np.log(0.4)
"""Seabed this much darker than its surroundings is in shadow, and says nothing about gain."""

_ANGLES = np.arange(0.01, 5.5, 0.02)
"""acosh(slant range / altitude): even steps in ground range near nadir, in log range far out."""
_LOG_RANGES = np.arange(-3.0, 8.0, 0.04)


class ColumnGain:
    """For a waterfall that is already in ground range: one gain for each column."""

    def __init__(self, smoothing_columns: float) -> None:
        self._smoothing = smoothing_columns
        self._memory = _Memory()

    def update(self, rows: np.ndarray, length_m: float) -> np.ndarray:
        """(columns,) gains. `rows` is (pings, columns), NaN without data, over `length_m`."""
        # Blank pings would outvote a few good ones among them, and leave no gain at all.
        if (heard := ~np.isnan(rows).all(axis=1)).any():
            rows = rows[heard]
        (levels,), _ = self._memory.add(length_m, _log_rows(rows, length_m))
        profile = gaussian_filter1d(fill_gaps(_typical(levels)), self._smoothing, mode="nearest")
        return np.exp(-profile).astype(np.float32)


class BeamGain:
    """For pings of one side: a beam pattern, by angle, times a loss, by range."""

    def __init__(self) -> None:
        self._memory = _Memory()

    def normalise(
        self, echoes: np.ndarray, step_m: float, seabed_m: np.ndarray, length_m: float
    ) -> np.ndarray:
        """`echoes` is (pings, samples) from range 0, and `seabed_m` each ping's first return."""
        beam, loss = self._fit(*self._remember(echoes, step_m, seabed_m, length_m))
        slant_m = np.maximum(np.arange(echoes.shape[1]), 1) * step_m
        angles = np.arccosh(np.maximum(slant_m / seabed_m[:, None], 1))
        level = np.interp(angles, _ANGLES, beam) + np.interp(np.log(slant_m), _LOG_RANGES, loss)
        return echoes * np.exp(-level.astype(np.float32))

    def _remember(
        self, echoes: np.ndarray, step_m: float, seabed_m: np.ndarray, length_m: float
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        columns = (seabed_m[:, None] * np.cosh(_ANGLES) / step_m).astype(np.float32)
        pings = np.broadcast_to(np.arange(len(echoes), dtype=np.float32)[:, None], columns.shape)
        by_angle = cv2.remap(echoes, columns, pings.copy(), cv2.INTER_LINEAR, borderValue=np.nan)
        rows = _log_rows(by_angle, length_m)
        heights = cv2.resize(seabed_m[:, None], (1, len(rows)), interpolation=cv2.INTER_AREA)
        bins = np.searchsorted(_LOG_RANGES[:-1], np.log(heights * np.cosh(_ANGLES)) - 0.02)
        (levels, bins), age_m = self._memory.add(length_m, rows, bins)
        return levels, bins, np.exp(-3 * age_m / MEMORY_M)[:, None]

    @staticmethod
    def _fit(
        levels: np.ndarray, range_bins: np.ndarray, recency: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Robust backfitting of log level = beam[angle] + loss[range]."""
        beam, loss = np.nan_to_num(fill_gaps(_typical(levels))), np.zeros(len(_LOG_RANGES))
        angle_bins = np.broadcast_to(np.arange(len(_ANGLES)), levels.shape)
        seen = ~np.isnan(levels)
        level, weight = levels[seen], np.broadcast_to(recency, levels.shape)[seen]
        angle_bins, range_bins = angle_bins[seen], range_bins[seen]
        for table, bins, smoothing in [(loss, range_bins, 1.0), (beam, angle_bins, 0.7)] * 6:
            residual = level - beam[angle_bins] - loss[range_bins]
            trust = weight / np.maximum(np.abs(residual), 0.15)
            trust[residual < SHADOW] *= 0.02
            total, count = (
                gaussian_filter1d(np.bincount(bins, values, len(table)), smoothing)
                for values in (trust * residual, trust)
            )
            table += np.nan_to_num(fill_gaps(total / np.where(count > 0, count, np.nan)))
        return beam, loss


class _Memory:
    """The rows of the last MEMORY_M of travel."""

    def __init__(self) -> None:
        self._tables: list[np.ndarray] = []
        self._age_m = np.empty(0)

    def add(self, length_m: float, *tables: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
        length_m = max(length_m, ROW_M)
        keep = self._age_m + length_m < MEMORY_M
        old = [table[keep] for table in self._tables] or [table[:0] for table in tables]
        self._tables = [np.concatenate(pair) for pair in zip(old, tables, strict=True)]
        self._age_m = np.r_[self._age_m[keep] + length_m, np.linspace(length_m, 0, len(tables[0]))]
        return self._tables, self._age_m


def _log_rows(amplitude: np.ndarray, length_m: float) -> np.ndarray:
    count = min(len(amplitude), max(8, round(length_m / ROW_M)))
    mean, seen = masked_resize(amplitude, ~np.isnan(amplitude), (count, amplitude.shape[1]))
    return np.log(np.where(seen & (mean > 0), mean, np.nan))


def _typical(levels: np.ndarray) -> np.ndarray:
    """The median of each column, outside shadow."""
    lit = levels > column_quantile(levels, 0.7) + SHADOW
    return column_quantile(np.where(lit, levels, np.nan), 0.5)
