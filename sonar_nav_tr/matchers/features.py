"""What is compared of two views: the seabed's texture, whichever side it was seen from."""

import math
from functools import cache

import cv2
import numpy as np
from scipy import fft

from sonar_core.filters import masked_blur
from sonar_nav_tr.matchers.local_mean import Pooled, local_mean
from sonar_nav_tr.view import View

READINGS = (True, False)
"""The values of `relief`: detail read as relief, and as reflectivity."""
HALF = 0.5
"""The scale of a halved view."""
_DEEPEST_SHADOW = 56
_DETAIL_CELLS, _PATCH_CELLS, _CONTRAST_CELLS = 5.0, 20.0, 15.0
"""The widths of the means that set off detail and broad patches, and that level the contrast."""
_STRIPE_CELLS, _STRIPE_LENGTH_CELLS = 3.0, 40.0
"""A stripe is narrower than the first along the track, and longer than the second across it."""
_SHADING_CELLS = 1.6
_UNBLURRED = 0.1
_PATCHES = 0.22
"""The weight of broad patches beside fine detail. They are strong, but there are few of them."""
_CLIP = 2.0
"""In standard deviations. No single boulder or bright line may carry a match."""
_SIGMAS_A_DEVIATION = 1.25
"""A Gaussian's standard deviation, over its mean absolute one."""
_LEAST_CONTRAST = 0.3
_STEEP = 0.6
"""Nearer to the track than this share of the altitude, a small error in altitude shows the water
column, and moves the seabed by metres."""
_RELIEF_CELLS = 16.0
"""Shorter waves across the track are mostly slope, and longer ones mostly reflectivity."""
_RELIEF_REACH = 9
_RING_CELLS = (3, 6)
_FAINT_LIKENESS, _SPECKLE_LIKENESS = 0.02, 1.3
"""Texture passes the first by the second over the root of the number of cells."""


class Features:
    """`scale` is the view's cells to one of the route's."""

    def __init__(self, view: View, scale: float = 1.0) -> None:
        self._scale, self._track_rows = scale, view.track_rows()
        self._across = np.arange(view.grid.shape[0], dtype="f4")[:, None] - self._track_rows
        valid = (view.grey > 0) & (np.abs(self._across) >= _steep_cells(view))
        self._weight = weight = valid.astype(np.float32)
        self._level = cv2.max(view.grey, np.full_like(view.grey, _DEEPEST_SHADOW)) * weight
        near = local_mean(self._level, weight, _DETAIL_CELLS * scale)
        far = local_mean(self._level, weight, _PATCH_CELLS * scale)
        self._background = cv2.addWeighted(near, 1 - _PATCHES, far, _PATCHES, 0)

    def read(self, relief: bool) -> np.ndarray:
        """(rows, columns) float32 of about unit variance, and exactly 0 without data.

        `relief` takes fine detail for light and shade. Without it, all is taken for reflectivity.
        """
        level = self._level if relief else self._without_shading()
        detail = (level - self._background) * self._weight
        detail = self._without_stripes(self._without_lanes(detail))
        if relief:
            detail = self._as_relief(detail)
        deviation = local_mean(np.abs(detail), self._weight, _CONTRAST_CELLS * self._scale)
        detail /= np.maximum(_SIGMAS_A_DEVIATION * deviation, np.float32(_LEAST_CONTRAST))
        return detail.clip(-_CLIP, _CLIP, out=detail)

    def _without_shading(self) -> np.ndarray:
        """What is finest across the track is light and shade, whatever the seabed is made of."""
        return masked_blur(self._level, self._weight, 3 * _UNBLURRED, _SHADING_CELLS * self._scale)

    def _without_lanes(self, detail: np.ndarray) -> np.ndarray:
        """The nadir and the surface echo keep their distance from the track, so match anywhere."""
        offsets, group = np.unique(self._track_rows.round().astype(int), return_inverse=True)
        members = np.eye(len(offsets), dtype=np.float32)[group]
        """(columns, groups): which columns have the track in the same row."""
        lane = np.arange(len(detail))[:, None] + (offsets[-1] - offsets)
        total, count = (
            np.bincount(lane.ravel(), (each @ members).ravel()) for each in (detail, self._weight)
        )
        means = (total / np.maximum(count, 1)).astype(np.float32)
        return (detail - np.dot(means[lane], members.T)) * self._weight

    def _without_stripes(self, detail: np.ndarray) -> np.ndarray:
        """A loud or weak ping would match any other."""
        length = _STRIPE_LENGTH_CELLS * self._scale
        pooled = Pooled(self._weight, _UNBLURRED, length)
        stripes = pooled.mean(pooled.shrunk(detail), _UNBLURRED, length)
        stripes -= pooled.mean_of_mean(stripes, _STRIPE_CELLS * self._scale, _UNBLURRED)
        return (detail - pooled.enlarged(stripes)) * self._weight

    def _as_relief(self, detail: np.ndarray) -> np.ndarray:
        """Range grows down the rows below the track, and up those above it."""
        kernel = _unshading(_RELIEF_CELLS * self._scale)
        first = max(int(self._track_rows.min()) - _RELIEF_REACH, 0)
        last = max(int(self._track_rows.max()) + _RELIEF_REACH + 2, 1)
        relief = np.zeros_like(detail)
        relief[:last] = cv2.filter2D(detail[:last], -1, kernel[::-1].copy())
        if first < len(detail):
            below = cv2.filter2D(detail[first:], -1, kernel)
            np.copyto(relief[first:], below, where=self._across[first:] > 0)
        return relief * self._weight


def _steep_cells(view: View) -> float:
    altitude_m = float(np.nan_to_num(view.track.altitude_m).mean())
    return min(_STEEP * altitude_m / view.grid.resolution_m, view.grid.shape[0] / 8)


@cache
def _unshading(relief_cells: float) -> np.ndarray:
    """A filter down the range that turns light and shade into relief, and leaves broad patches.

    Light and shade change places with the look direction. Relief, a quarter wave on, does not.
    """
    phase = np.arctan((fft.rfftfreq(64) * relief_cells) ** 2)
    lags = np.arange(-_RELIEF_REACH, _RELIEF_REACH + 1)
    taps = fft.irfft(np.exp(1j * phase))[lags] * np.hanning(len(lags) + 2)[1:-1]
    return taps.astype(np.float32)[:, None]


def is_textured(seen: np.ndarray) -> bool:
    """Whether cells a few apart resemble each other more than speckle alone would make them."""
    if not (cells := np.count_nonzero(seen)):
        return False
    nearest, furthest = _RING_CELLS
    size = [fft.next_fast_len(side + 2 * furthest, True) for side in seen.shape]
    power = np.square(np.abs(fft.rfft2(seen, size)))
    lags = np.arange(-furthest, furthest + 1)
    likeness = fft.irfft2(power, size)[np.ix_(lags, lags)]
    apart = np.hypot(lags, lags[:, None])
    ring = likeness[(apart >= nearest) & (apart <= furthest)] / likeness[furthest, furthest]
    threshold = _FAINT_LIKENESS + _SPECKLE_LIKENESS / math.sqrt(cells)
    return bool(np.sqrt(np.square(ring).mean()) > threshold)
