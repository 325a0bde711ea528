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


def colour_by_aspect(
    subapertures: Iterable[np.ndarray], aspect_deg: np.ndarray, grid: Grid
) -> Frame:
    """Reduces one sub-aperture at a time. NaN, or 0 in a float image, is outside its beam.

    Hue is the bearing of the sensor that heard most (0 red, 120 blue, 240 green), saturation is
    how much the echo favours that bearing, and lightness is the log of its mean power.
    """
    power, east, north, looks = np.zeros((4, *grid.shape), np.float32)
    for image, bearing in zip(subapertures, np.radians(aspect_deg), strict=True):
        amplitude = to_amplitude(image)
        heard = cv2.patchNaNs(np.square(amplitude, out=amplitude), 0)
        looks += heard > 0 if image.dtype.kind in "fc" else 1
        power += heard
        cv2.scaleAdd(heard, np.cos(bearing), east, east)
        cv2.scaleAdd(heard, np.sin(bearing), north, north)
    valid = looks > 0
    amplitude = level(np.sqrt(power / np.maximum(looks, 1)), valid)

    decibels = 20 * np.log10(np.maximum(amplitude, 1e-3)) + 10
    lightness = np.clip(decibels / max(np.percentile(decibels, 99.9), SPAN_DB), 0, 1) * _LIGHTEST
    hue = np.degrees(-np.arctan2(north, east)) % 360
    saturation = np.minimum(np.hypot(east, north) / np.maximum(power, 1e-30), 1)
    colour = cv2.cvtColor(np.dstack([hue, lightness, saturation]).astype("f4"), cv2.COLOR_HLS2RGB)
    layers = {
        "colour": cv2.convertScaleAbs(colour, alpha=255),
        "coverage": looks * np.float32(_circle_share(aspect_deg) / len(aspect_deg)),
    }
    return Frame(grid, amplitude, valid, valid, layers=layers)


def amplitude_from_colour(colour: np.ndarray) -> np.ndarray:
    """Undoes the log scale of a ready-made (rows, columns, 3) uint8 colour-by-aspect image."""
    lightness = cv2.cvtColor(colour, cv2.COLOR_RGB2HLS)[..., 1].astype(np.float32) / 255
    return 10 ** (lightness / _LIGHTEST * SPAN_DB / 20)


def _circle_share(aspect_deg: np.ndarray) -> float:
    bearings = np.unique(np.round(aspect_deg % 360, 6))
    spacing = float(np.median(np.diff(bearings))) if len(bearings) > 1 else 3.6
    return min(1.0, len(bearings) * spacing / 360)
