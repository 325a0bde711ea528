"""Gain for a waterfall picture: one for each column, which changes slowly along the track."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from sonar_core.filters import fill_gaps
from sonar_core.sidescan.gain import MEMORY_M, typical_level

ROW_M = 1.5
"""Pings are averaged over this much travel into one row of levels."""
_REFIT_M, _OPENING_M = 8.0, 16.0
_CROP_PINGS = 6000
"""Without a nadir the gain rests on this many, so that a long outcrop is not taken for it."""
_BROAD = 1 / 20
_PARTS, _STEADY_SIGMAS = 4, 2.0


class ColumnGain:
    """Fits at fixed pings, and glides between them.

    With a nadir, the picture is a sonar's swath, and each fit is to the seabed seen so far. Without
    one it may be any crop, where only a broad and steady trend is the sonar's doing.
    """

    def __init__(self, levels: np.ndarray, row_pings: int, along_m: float, has_nadir: bool) -> None:
        """`levels` is (rows, columns) log amplitude, each row the mean of `row_pings` pings."""
        count, row_m = len(levels), row_pings * along_m
        if has_nadir:
            memory, step = max(round(MEMORY_M / row_m), 1), max(round(_REFIT_M / row_m), 1)
            opening = max(round(_OPENING_M / row_m), 1)
            knots = np.arange(0, count + step, step)
            ends = np.clip(knots, opening, max(count, opening))
            fits = [_of_swath(levels[max(end - memory, 0) : end]) for end in ends]
        else:
            memory = max(_CROP_PINGS // row_pings, 1)
            knots = np.arange(0, count + memory, max(memory // 4, 1))
            starts = np.clip(knots - memory // 2, 0, max(count - memory, 0)).tolist()
            by_start = {start: _of_crop(levels[start : start + memory]) for start in set(starts)}
            fits = [by_start[start] for start in starts]
        self._knots = knots * row_pings
        self._fits = np.array(fits, np.float32)
        # A column that has only now come into view takes its gain from the next fit.
        for index in reversed(range(len(fits) - 1)):
            np.copyto(self._fits[index], self._fits[index + 1], where=np.isnan(self._fits[index]))
        for index in range(1, len(fits)):
            np.copyto(self._fits[index], self._fits[index - 1], where=np.isnan(self._fits[index]))
        np.nan_to_num(self._fits, copy=False)

    def at(self, pings: np.ndarray) -> np.ndarray:
        """(pings, columns) factors."""
        place = np.interp(pings, self._knots, np.arange(len(self._knots)))
        before = np.minimum(place.astype(int), len(self._knots) - 2)
        glide = (place - before).astype(np.float32)[:, None]
        return np.exp(glide * (self._fits[before] - self._fits[before + 1]) - self._fits[before])


def _profile(levels: np.ndarray, smoothing_columns: float) -> np.ndarray:
    return gaussian_filter1d(fill_gaps(typical_level(levels)), smoothing_columns, mode="nearest")


def _of_swath(levels: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(levels).all(axis=0), np.nan, _profile(levels, 1.0))


def _of_crop(levels: np.ndarray) -> np.ndarray:
    """The trend, less as much of it as differs from one part of the picture to the next."""
    heard = levels[~np.isnan(levels).all(axis=1)]
    if not len(heard):
        return levels[0]
    smoothing = _BROAD * levels.shape[1]
    profile = _profile(heard, smoothing)
    trend = profile - profile.mean()
    if len(heard) < _PARTS:
        return profile - trend
    parts = np.array([_profile(each, smoothing) for each in np.array_split(heard, _PARTS)])
    error = (parts - parts.mean(axis=1, keepdims=True)).var(axis=0, ddof=1).mean() / _PARTS
    unsteady = min(_STEADY_SIGMAS**2 * error / (trend.var() + 1e-12), 1.0)
    return profile - unsteady * trend
