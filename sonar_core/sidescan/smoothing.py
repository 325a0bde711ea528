"""Turns the navigation that a log repeats with each ping into a smooth track.

Fixes arrive more slowly than pings and are held in between, so used as they stand they would cut
the seabed into steps.
"""

import math

import numpy as np
from scipy.ndimage import median_filter

from sonar_core.filters import fill_gaps, smooth_series
from sonar_core.ping import MAX_SPEED_M_S

MAX_FIX_GAP_S = 30.0
MAX_EXTRAPOLATION_S = 2.0
_PAUSE_S, _EVEN_STEP_S, _LAYBACK_S = 2.0, 0.04, 3.0
_POSITION_S = (0.6, 2.0)
"""Positions are smoothed over the time between fixes, within these limits."""
_HEADING_S, _COURSE_S = 0.5, 3.0
_SPIKE_FIXES, _LEAST_FIXES, _SPIKE_SLACK_M = 7, 5, 1.0
"""A fix is compared with the median of the first number round it, if there are the second."""


def smooth_positions(time_s: np.ndarray, points: np.ndarray, latency_s: float) -> np.ndarray:
    """(pings, 2) from held fixes with NaNs and spikes. NaN where no fix is near enough."""
    known = np.flatnonzero(np.isfinite(points).all(axis=1))
    fresh = known[np.diff(points[known], axis=0, prepend=np.inf).any(axis=1)]
    fresh = fresh[time_s[fresh] > np.maximum.accumulate(np.r_[-np.inf, time_s[fresh]])[:-1]]
    if len(fresh) >= _LEAST_FIXES:
        fresh = fresh[~_spikes(time_s[fresh], points[fresh])]
    if len(fresh) < 2:
        return np.full_like(points, np.nan)
    fix_s = time_s[fresh] - latency_s
    interval_s = float(np.median(np.diff(fix_s)))
    track = np.transpose([_linear(time_s, fix_s, axis) for axis in points[fresh].T])
    track = smooth(time_s, track, float(np.clip(interval_s, *_POSITION_S)))

    after = np.clip(np.searchsorted(fix_s, time_s), 1, len(fix_s) - 1)
    nearest_s = np.minimum(abs(time_s - fix_s[after - 1]), abs(time_s - fix_s[after]))
    bridged = (time_s > fix_s[0]) & (time_s < fix_s[-1])
    bridged &= fix_s[after] - fix_s[after - 1] < MAX_FIX_GAP_S
    track[~bridged & (nearest_s > max(MAX_EXTRAPOLATION_S, interval_s))] = np.nan
    return track


def smooth_heading(time_s: np.ndarray, heading_deg: np.ndarray) -> np.ndarray:
    """Radians, unwrapped. All NaN if there is no heading."""
    heading, known = np.radians(heading_deg), np.isfinite(heading_deg)
    heading[known], heading[~known] = np.unwrap(heading[known]), np.nan
    return smooth(time_s, fill_gaps(heading), _HEADING_S)


def course(time_s: np.ndarray, track: np.ndarray) -> np.ndarray:
    """The direction of travel, anticlockwise from +x."""
    filled = np.transpose([fill_gaps(axis) for axis in track.T])
    east, north = np.gradient(smooth(time_s, filled, _COURSE_S), axis=0).T
    return np.unwrap(np.arctan2(north, east))


def smooth_layback(time_s: np.ndarray, layback_m: np.ndarray) -> np.ndarray:
    """0 is a reading that dropped out."""
    return smooth(time_s, fill_gaps(np.where(layback_m == 0, np.nan, layback_m)), _LAYBACK_S)


def smooth(time_s: np.ndarray, values: np.ndarray, sigma_s: float) -> np.ndarray:
    """A Gaussian in time, however unevenly the pings come. It starts afresh after each pause."""
    pauses = np.flatnonzero(np.diff(time_s) > _PAUSE_S) + 1
    pieces = zip(np.split(time_s, pauses), np.split(values, pauses), strict=True)
    return np.concatenate([_smooth_piece(own_s, own, sigma_s) for own_s, own in pieces])


def _smooth_piece(time_s: np.ndarray, values: np.ndarray, sigma_s: float) -> np.ndarray:
    duration_s = time_s[-1] - time_s[0]
    if duration_s <= 0:
        return values
    count = math.ceil(duration_s / _EVEN_STEP_S) + 1
    even_s = np.linspace(time_s[0], time_s[-1], count)
    sigma = min(sigma_s, duration_s / 4) * (count - 1) / duration_s
    series = values.reshape(len(values), -1).T
    even = [smooth_series(np.interp(even_s, time_s, each), sigma) for each in series]
    return np.transpose([np.interp(time_s, even_s, each) for each in even]).reshape(values.shape)


def _linear(wanted: np.ndarray, at: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Like np.interp, but it goes on past the ends."""
    after = np.clip(np.searchsorted(at, wanted), 1, len(at) - 1)
    slope = (values[after] - values[after - 1]) / (at[after] - at[after - 1])
    return values[after] + slope * (wanted - at[after])


def _spikes(time_s: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Fixes that no vehicle could have reached from their neighbours."""
    typical = median_filter(points, size=(_SPIKE_FIXES, 1), mode="mirror")
    off_m = np.hypot(*(points - typical).T)
    speed = np.median(np.hypot(*np.diff(points, axis=0).T) / np.diff(time_s))
    slack_m = 2 * min(speed, MAX_SPEED_M_S) * np.gradient(time_s) + _SPIKE_SLACK_M
    # Near an end, the median is of fixes on one side only.
    ends = _SPIKE_FIXES // 2
    slack_m[:ends], slack_m[-ends:] = 2 * slack_m[:ends], 2 * slack_m[-ends:]
    return off_m > slack_m
