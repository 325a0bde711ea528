"""Bottom tracking: the slant range of the first seabed return."""

import cv2
import numpy as np
from scipy.ndimage import median_filter

from sonar_core.filters import fill_gaps, smooth_series

MIN_CONTRAST = np.log(1.7)
"""How much stronger than the water column the seabed has to be."""


def first_return_m(echoes: np.ndarray, step_m: float) -> np.ndarray:
    """(pings,) for echoes (pings, samples) that start at range 0. All NaN if no seabed shows.

    The seabed is a rise that lasts, which the transmit pulse, fish and the surface echo are not,
    and it has only quiet water before it, which the end of a shadow has not.
    """
    count = echoes.shape[1]
    short, long = max(3, count // 200), max(8, count // 25)
    if count < 4 * long:
        return np.full(len(echoes), np.nan)
    smooth = cv2.blur(np.nan_to_num(echoes), (1, 5))
    level = np.log(np.maximum(smooth, 0.02 * smooth.mean(axis=1, keepdims=True) + 1e-20))
    total = np.cumsum(level, axis=1, dtype=np.float64)
    edges = np.arange(2 * short, count - long)
    at = total[:, edges]
    before = np.maximum((at - total[:, edges - short]) / short, _water(total, edges, short))
    after = np.minimum((total[:, edges + short] - at) / short, (total[:, edges + long] - at) / long)
    contrast = after - before
    found = np.where(contrast.max(axis=1) > MIN_CONTRAST, edges[contrast.argmax(axis=1)], np.nan)
    if np.isnan(found).mean() > 0.5:
        return np.full(len(echoes), np.nan)
    return (median_filter(fill_gaps(found), 15, mode="nearest") + 0.5) * step_m


def _water(total: np.ndarray, edges: np.ndarray, short: int) -> np.ndarray:
    """Mean level over the later half of the way to each edge, clear of the transmit pulse."""
    starts = np.minimum(edges // 2, edges - short)
    return (total[:, edges] - total[:, starts]) / (edges - starts)


def seabed_range_m(echoes: np.ndarray, step_m: float, recorded_m: np.ndarray) -> np.ndarray:
    """(pings,) range to the seabed: the recorded one where there is one, else the tracked one.

    An altimeter sits elsewhere on the hull and averages over slanted beams. Where the echoes show
    a steady difference from it, they are right about their own geometry. A driver that has lost the
    bottom may repeat its last altitude, which is believed only while the echoes agree with it.
    """
    tracked = first_return_m(echoes, step_m)
    difference = (tracked - recorded_m)[~np.isnan(tracked - recorded_m)]
    if len(difference):
        low, offset, high = np.percentile(difference, [25, 50, 75])
        frozen = np.nanmax(recorded_m) - np.nanmin(recorded_m) < 1e-3 * np.nanmax(recorded_m)
        if frozen and np.abs(difference).max() > max(3 * step_m, 0.1 * np.nanmax(recorded_m)):
            recorded_m = tracked
        elif max(3 * step_m, high - low) < abs(offset) < 0.3 * np.nanmedian(recorded_m):
            recorded_m = recorded_m + offset
    # An altimeter's value is held between its own pings, which would leave steps at nadir.
    return smooth_series(fill_gaps(np.where(np.isnan(recorded_m), tracked, recorded_m)), 3.0)
