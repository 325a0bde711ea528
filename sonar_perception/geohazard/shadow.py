"""The height of an object, from the length of its shadow."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from sonar_core.detection import Region
from sonar_core.frame import Frame

_MIN_CELLS = 2
_MIN_DARKNESS = 0.7
"""The most amplitude that a shadow may have, against the seabed round it."""
_MIN_SIGNIFICANCE = 2.0
_TALLEST_SIZES, _TALLEST_ALTITUDES = 2, 0.5
"""Nothing is taller than twice its size, or than half the altitude."""
_BEYOND_DEPTHS, _BEYOND_CELLS = 3, 8
"""Room for the object itself, and for lit seabed beyond the longest shadow."""
_STRIPS_A_WIDTH, _BESIDE_CELLS = 8, 12
_SEABED_PERCENTILE = 65
"""Above the median, since the shadow is among those cells."""
_SHADOW_EDGE, _MOST_A_GLINT_UNDOES = 0.62, 0.3
"""Amplitudes, against the seabed."""
_START_SLACK_CELLS, _LIT_CELLS = 3, 3
"""A shadow starts at most so far behind its object, and so much seabed must follow it."""
_QUARTILE_SIGMAS = 0.674


class _Beam(NamedTuple):
    """The cells from an object's near edge outwards."""

    rows: np.ndarray
    depth: int
    """The rows that the object itself takes."""
    near_cells: float
    """From the nadir to its near edge."""


def height_m(frame: Frame, region: Region, nadir_row: float, altitude_m: float) -> float:
    """NaN without an altitude, or if the shadow is too faint, too short, or runs off the frame."""
    if math.isnan(altitude_m):
        return math.nan
    rows, columns = np.nonzero(region.mask)
    rows, columns = rows + region.window[0].start, columns + region.window[1].start
    beam = _beam(frame, rows, np.ptp(columns) + 1, nadir_row, altitude_m)
    shadow = _shadow(frame, beam, columns)
    if shadow is None:
        return math.nan
    ground_m = (beam.near_cells + np.array(shadow) - 0.5) * frame.grid.resolution_m
    top_m, tip_m = np.hypot(ground_m, altitude_m)
    return float(altitude_m * (tip_m - top_m) / tip_m)


def _beam(frame: Frame, rows: np.ndarray, width: int, nadir_row: float, altitude_m: float) -> _Beam:
    away = 1 if rows.mean() > nadir_row else -1
    near = rows.min() if away > 0 else rows.max()
    depth, near_cells = np.ptp(rows) + 1, abs(near - nadir_row)
    tallest_m = _TALLEST_SIZES * max(depth, width) * frame.grid.resolution_m
    share = min(tallest_m / altitude_m, _TALLEST_ALTITUDES)
    longest_shadow = round(near_cells * share / (1 - share))
    reach = longest_shadow + _BEYOND_DEPTHS * depth + _BEYOND_CELLS
    outwards = (near + away * np.arange(reach)).astype(int)
    in_frame = (outwards >= 0) & (outwards < frame.grid.shape[0])
    return _Beam(outwards[in_frame], depth, near_cells)


def _shadow(frame: Frame, beam: _Beam, columns: np.ndarray) -> tuple[int, int] | None:
    """Where it starts and ends along the beam, behind the middle of the object's `columns`."""
    middle, half = round(columns.mean()), round(np.ptp(columns) / _STRIPS_A_WIDTH)
    strip = np.s_[beam.rows, max(middle - half, 0) : middle + half + 1]
    before_any_gap = np.cumprod(frame.valid[strip].all(axis=1)) > 0
    profile = frame.amplitude[strip].mean(axis=1)[before_any_gap]
    beside = slice(max(columns.min() - _BESIDE_CELLS, 0), columns.max() + _BESIDE_CELLS + 1)
    around, is_seen = frame.amplitude[beam.rows, beside], frame.valid[beam.rows, beside]
    seabed = float(np.percentile(around[is_seen], _SEABED_PERCENTILE))

    start, end = _darkest_run(profile / max(seabed, 1e-6), beam.depth + _START_SLACK_CELLS)
    if end - start < _MIN_CELLS or end > len(profile) - _LIT_CELLS:
        return None
    if profile[start:end].mean() > _MIN_DARKNESS * seabed:
        return None
    strips = cv2.blur(around, (2 * half + 1, 1))[is_seen]
    if _significance(profile[start:end], strips, beam.depth) < _MIN_SIGNIFICANCE:
        return None
    return start, end


def _darkest_run(profile: np.ndarray, latest_start: int) -> tuple[int, int]:
    """Its start and end. In `profile`, the seabed is 1."""
    darkness = np.r_[0, np.cumsum(np.clip(_SHADOW_EDGE - profile, -_MOST_A_GLINT_UNDOES, 1))]
    at_best_start = np.minimum.accumulate(darkness[: latest_start + 1])
    gained = darkness - np.pad(at_best_start, (0, len(darkness) - len(at_best_start)), "edge")
    end = int(np.argmax(gained))
    return int(np.argmin(darkness[: min(end, latest_start) + 1])), end


def _significance(run: np.ndarray, strips: np.ndarray, depth: int) -> float:
    """How much darker a run is than speckle makes the darkest run on an object so deep.

    In standard deviations. The seabed's spread is taken from its bright side, away from shadows.
    """
    typical, bright = np.percentile(strips, (50, 75))
    spread = max((bright - typical) / _QUARTILE_SIGMAS, 1e-6)
    darker = (typical - run.mean()) / spread * math.sqrt(len(run))
    return float(darker - math.sqrt(2 * math.log(1 + depth / len(run))))
