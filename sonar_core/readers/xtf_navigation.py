"""Turns the navigation that an XTF repeats with each ping into a smooth track.

Fixes arrive more slowly than pings and are held in between, so used as they stand they would cut
the seabed into steps.
"""

import numpy as np
from scipy.ndimage import median_filter

from sonar_core.filters import fill_gaps, smooth_series
from sonar_core.ping import MAX_SPEED_M_S

MAX_FIX_GAP_S = 30.0
MAX_EXTRAPOLATION_S = 2.0


def spread_times(time_s: np.ndarray) -> np.ndarray:
    """Pings that share a stamp, spread up to the next stamp."""
    changes = np.flatnonzero(np.diff(time_s, prepend=-np.inf))
    if len(changes) in (1, len(time_s)):
        return time_s
    return time_s[0] + _linear(np.arange(len(time_s)), changes, time_s[changes] - time_s[0])


def smooth_positions(time_s: np.ndarray, points: np.ndarray, latency_s: float) -> np.ndarray:
    """(pings, 2) from held fixes with NaNs and spikes. NaN where no fix is near enough."""
    known = np.flatnonzero(np.isfinite(points).all(axis=1))
    fresh = known[np.diff(points[known], axis=0, prepend=np.inf).any(axis=1)]
    fresh = fresh[time_s[fresh] > np.maximum.accumulate(np.r_[-np.inf, time_s[fresh]])[:-1]]
    if len(fresh) > 4:
        fresh = fresh[~_spikes(time_s[fresh], points[fresh])]
    if len(fresh) < 2:
        return np.full_like(points, np.nan)
    fix_s = time_s[fresh] - latency_s
    interval_s = float(np.median(np.diff(fix_s)))
    track = np.transpose([_linear(time_s, fix_s, axis) for axis in points[fresh].T])
    track = smooth(time_s, track, max(0.6, min(interval_s, 2.0)))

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
    return smooth(time_s, fill_gaps(heading), 0.5)


def course(time_s: np.ndarray, track: np.ndarray) -> np.ndarray:
    """The direction of travel, anticlockwise from +x."""
    filled = np.transpose([fill_gaps(axis) for axis in track.T])
    east, north = np.gradient(smooth(time_s, filled, 3.0), axis=0).T
    return np.unwrap(np.arctan2(north, east))


def smooth(time_s: np.ndarray, values: np.ndarray, sigma_s: float) -> np.ndarray:
    """A Gaussian that starts afresh after each pause in pinging."""
    steps_s = np.diff(time_s)
    sigma = min(sigma_s / max(float(np.median(steps_s)), 0.01), len(time_s) / 4)
    pieces = np.split(values, np.flatnonzero(abs(steps_s) > 2.0) + 1)
    return np.concatenate([smooth_series(piece, sigma) for piece in pieces])


def _linear(wanted: np.ndarray, at: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Like np.interp, but it goes on past the ends."""
    after = np.clip(np.searchsorted(at, wanted), 1, len(at) - 1)
    slope = (values[after] - values[after - 1]) / (at[after] - at[after - 1])
    return values[after] + slope * (wanted - at[after])


def _spikes(time_s: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Fixes that no vehicle could have reached from their neighbours."""
    typical = median_filter(points, size=(7, 1), mode="mirror")
    off_m = np.hypot(*(points - typical).T)
    speed = np.median(np.hypot(*np.diff(points, axis=0).T) / np.diff(time_s))
    slack_m = 2 * min(speed, MAX_SPEED_M_S) * np.gradient(time_s) + 1.0
    slack_m[:3], slack_m[-3:] = 2 * slack_m[:3], 2 * slack_m[-3:]
    return off_m > slack_m
