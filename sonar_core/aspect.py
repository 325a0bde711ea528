"""Circular SAS: sub-apertures to one colour-by-aspect frame."""

from collections.abc import Iterable

import cv2
import numpy as np

from sonar_core.amplitude import level, to_amplitude
from sonar_core.frame import Frame
from sonar_core.grid import Grid

SPAN_DB = 30.0
"""The least range of echo levels that lightness spans."""
_LIGHTEST = 0.8
"""Lighter than this, the hue would wash out."""
_BLACK_DB = -10
"""The echo that is black, against typical seabed."""
_BRIGHTEST_PERCENTILE = 99.9
_USUAL_SPACING_DEG = 3.6
"""That a single sub-aperture is taken to stand for: a hundredth of a circle."""


class AspectSums:
    """Reduces one look at a time. NaN, or 0 in a float image, is outside its beam."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self._power, self._east, self._north, self._looks = np.zeros((4, *grid.shape), np.float32)

    def add(self, image: np.ndarray, bearing: float | np.ndarray) -> None:
        """`bearing` is the sensor's, in radians: from the whole image, or from each cell."""
        amplitude = to_amplitude(image)
        heard = cv2.patchNaNs(np.square(amplitude, out=amplitude), 0)
        self._looks += heard > 0 if image.dtype.kind in "fc" else 1
        self._power += heard
        self._east += heard * np.cos(bearing, dtype=np.float32)
        self._north += heard * np.sin(bearing, dtype=np.float32)

    def frame(self, share: float) -> Frame:
        """`share` is that of a circle which one look stands for.

        Hue is the bearing of the sensor that heard most (0 red, 120 blue, 240 green), saturation
        is how much the echo favours that bearing, and lightness is the log of its mean power.
        """
        valid = self._looks > 0
        amplitude = level(np.sqrt(self._power / np.maximum(self._looks, 1)), valid)
        decibels = 20 * np.log10(np.maximum(amplitude, 1e-3)) - _BLACK_DB
        span_db = max(np.percentile(decibels, _BRIGHTEST_PERCENTILE), SPAN_DB)
        lightness = np.clip(decibels / span_db, 0, 1) * _LIGHTEST
        hue = np.degrees(-np.arctan2(self._north, self._east)) % 360
        favour = np.hypot(self._east, self._north) / np.maximum(self._power, 1e-30)
        hls = np.dstack([hue, lightness, np.minimum(favour, 1)]).astype("f4")
        layers = {
            "colour": cv2.convertScaleAbs(cv2.cvtColor(hls, cv2.COLOR_HLS2RGB), alpha=255),
            "coverage": np.minimum(self._looks * np.float32(share), 1),
        }
        return Frame(self.grid, amplitude, valid, valid, layers=layers)


def colour_by_aspect(
    subapertures: Iterable[np.ndarray], aspect_deg: np.ndarray, grid: Grid
) -> Frame:
    sums = AspectSums(grid)
    for image, bearing in zip(subapertures, np.radians(aspect_deg), strict=True):
        sums.add(image, bearing)
    return sums.frame(look_share(aspect_deg))


def amplitude_from_colour(colour: np.ndarray) -> np.ndarray:
    """Undoes the log scale of a ready-made (rows, columns, 3) uint8 colour-by-aspect image."""
    lightness = cv2.cvtColor(colour, cv2.COLOR_RGB2HLS)[..., 1].astype(np.float32) / 255
    return 10 ** (lightness / _LIGHTEST * SPAN_DB / 20)


def look_share(aspect_deg: np.ndarray) -> float:
    """The share of a circle that each of these sub-apertures stands for."""
    bearings = np.unique(np.round(aspect_deg % 360, 6))
    spacing = float(np.median(np.diff(bearings))) if len(bearings) > 1 else _USUAL_SPACING_DEG
    return min(1.0, len(bearings) * spacing / 360) / len(aspect_deg)
