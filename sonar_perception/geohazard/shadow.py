"""The height of an object, from the length of its shadow."""

import math

import cv2
import numpy as np

from sonar_core.detection import Region
from sonar_core.frame import Frame

_MIN_CELLS = 2
_MIN_DARKNESS = 0.7
"""The most amplitude that a shadow may have, against the seabed round it."""
_MIN_SIGNIFICANCE = 2.0


def height_m(frame: Frame, region: Region, nadir_row: float, altitude_m: float) -> float:
    """NaN without an altitude, or if the shadow is too faint, too short, or runs off the frame."""
    if math.isnan(altitude_m):
        return math.nan
    rows, columns = np.nonzero(region.mask)
    rows, columns = rows + region.window[0].start, columns + region.window[1].start
    away = 1 if rows.mean() > nadir_row else -1
    near, depth = (rows.min() if away > 0 else rows.max()), np.ptp(rows) + 1
    # Nothing is taller than twice its size, or than half the altitude.
    share = min(2 * max(depth, np.ptp(columns) + 1) * frame.grid.resolution_m / altitude_m, 0.5)
    reach = round(abs(near - nadir_row) * share / (1 - share)) + 3 * depth + 8
    beam = (near + away * np.arange(reach)).astype(int)
    beam = beam[(beam >= 0) & (beam < frame.grid.shape[0])]
    middle, half = round(columns.mean()), round(np.ptp(columns) / 8)
    strip = np.s_[beam, max(middle - half, 0) : middle + half + 1]
    profile = frame.amplitude[strip].mean(axis=1)[np.cumprod(frame.valid[strip].all(axis=1)) > 0]
    around = np.s_[beam, max(columns.min() - 12, 0) : columns.max() + 13]
    seabed = float(np.percentile(frame.amplitude[around][frame.valid[around]], 65))

    # The darkest run that starts on the object or just behind it.
    darkness = np.r_[0, np.cumsum(np.clip(0.62 - profile / max(seabed, 1e-6), -0.3, 1))]
    floor = np.minimum.accumulate(darkness[: depth + 4])
    end = int(np.argmax(darkness - floor[np.minimum(np.arange(len(darkness)), len(floor) - 1)]))
    start = int(np.argmin(darkness[: min(end, depth + 3) + 1]))
    if end - start < _MIN_CELLS or end > len(profile) - 3:
        return math.nan
    if profile[start:end].mean() > _MIN_DARKNESS * seabed:
        return math.nan
    strips = cv2.blur(frame.amplitude[around], (2 * half + 1, 1))[frame.valid[around]]
    if _significance(profile[start:end], strips, depth) < _MIN_SIGNIFICANCE:
        return math.nan
    ground_m = (abs(near - nadir_row) + np.array([start, end]) - 0.5) * frame.grid.resolution_m
    top_m, tip_m = np.hypot(ground_m, altitude_m)
    return float(altitude_m * (tip_m - top_m) / tip_m)


def _significance(run: np.ndarray, strips: np.ndarray, depth: int) -> float:
    """How much darker a run is than speckle makes the darkest run on an object so deep.

    In standard deviations. The seabed's spread is taken from its bright side, away from shadows.
    """
    typical, bright = np.percentile(strips, (50, 75))
    spread = max((bright - typical) / 0.674, 1e-6)
    darker = (typical - run.mean()) / spread * math.sqrt(len(run))
    return float(darker - math.sqrt(2 * math.log(1 + depth / len(run))))
