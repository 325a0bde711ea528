"""What is compared of two views: the seabed's texture, whichever side it was seen from."""

import math
from functools import cache

import cv2
import numpy as np
from scipy import fft

from sonar_core.filters import masked_blur
from sonar_nav_tr.view import View

READINGS = (True, False)
"""The values of `relief`: detail read as relief, and as reflectivity."""
_DEEPEST_SHADOW = 56
_DETAIL_CELLS = 5.0
_PATCHES = 0.22
"""The weight of broad patches beside fine detail. They are strong, but there are few of them."""
_CLIP = 2.0
"""In standard deviations. No single boulder or bright line may carry a match."""
_STEEP = 0.6
"""Nearer to the track than this share of the altitude, a small error in altitude shows the water
column, and moves the seabed by metres."""
_RELIEF_CELLS = 16.0
"""Shorter waves across the track are mostly slope, and longer ones mostly reflectivity."""


def features(view: View, scale: float = 1.0, relief: bool = True) -> np.ndarray:
    """(rows, columns) float32 of about unit variance, and exactly 0 without data.

    `scale` is the view's cells to one of the route's: 0.5 for a halved view. `relief` takes fine
    detail for light and shade; without it, all is taken for reflectivity.
    """
    across = view.rows_from_track()
    valid = (view.grey > 0) & (np.abs(across) >= _steep_cells(view))
    level = np.maximum(view.grey, _DEEPEST_SHADOW).astype(np.float32)
    near, far = (masked_blur(level, valid, each * _DETAIL_CELLS * scale) for each in (1, 4))
    if not relief:  # What is finest across the track is shading all the same, so it is left out.
        level = masked_blur(level, valid, 0.3, 1.6 * scale)
    detail = (level - near + _PATCHES * (near - far)) * valid
    # The nadir and the surface echo keep their distance from the track, so they match everywhere.
    lane = across.round().astype(np.intp).ravel()
    lane -= lane.min()
    means = np.bincount(lane, detail.ravel()) / np.maximum(np.bincount(lane, valid.ravel()), 1)
    detail -= means.astype(np.float32)[lane].reshape(detail.shape)
    # A loud or weak ping would match any other.
    stripes = masked_blur(detail, valid, 0.1, 8 * _DETAIL_CELLS * scale)
    detail -= stripes - masked_blur(stripes, valid, 3 * scale, 0.1)
    detail *= valid
    if relief:
        kernel = _unshading(_RELIEF_CELLS * scale)
        down, up = (cv2.filter2D(detail, -1, each) for each in (kernel, kernel[::-1].copy()))
        detail = np.where(across > 0, down, up) * valid
    spread = 1.25 * masked_blur(np.abs(detail), valid, 3 * _DETAIL_CELLS * scale)
    return np.clip(detail / np.maximum(spread, np.float32(0.3)), -_CLIP, _CLIP)


def _steep_cells(view: View) -> float:
    altitude_m = float(np.nan_to_num(view.track.altitude_m).mean())
    return min(_STEEP * altitude_m / view.grid.resolution_m, view.grid.shape[0] / 8)


@cache
def _unshading(relief_cells: float) -> np.ndarray:
    """A filter down the range that turns light and shade into relief, and leaves broad patches.

    Light and shade change places with the look direction. Relief, a quarter wave on, does not.
    """
    phase = np.arctan((fft.rfftfreq(64) * relief_cells) ** 2)
    taps = fft.fftshift(fft.irfft(np.exp(1j * phase)))[32 - 9 : 32 + 10] * np.hanning(21)[1:-1]
    return taps.astype(np.float32)[:, None]


def is_textured(seen: np.ndarray) -> bool:
    """Whether cells 3 to 6 apart resemble each other more than speckle alone would make them."""
    if not (cells := np.count_nonzero(seen)):
        return False
    size = [fft.next_fast_len(side + 12, True) for side in seen.shape]
    power = np.square(np.abs(fft.rfft2(seen, size)))
    lags = np.arange(-6, 7)
    likeness = fft.irfft2(power, size)[np.ix_(lags, lags)]
    apart = np.hypot(lags, lags[:, None])
    ring = likeness[(apart >= 3) & (apart <= 6)] / likeness[6, 6]
    return bool(np.sqrt(np.square(ring).mean()) > 0.02 + 1.3 / math.sqrt(cells))
