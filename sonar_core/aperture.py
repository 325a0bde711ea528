"""From which bearings, and from how much of a circle, each cell of a frame was seen."""

import cv2
import numpy as np

from sonar_core.filters import resize
from sonar_core.frame import Frame

SINGLE_LOOK = 0.05
"""The coverage of a picture that does not say: a side-scan or SAS image."""
_PIXELS_A_CELL = 3
"""Colour is averaged down to this many pixels a side of each cell before its hue is taken."""
_TOO_DARK = 0.1
"""Below this lightness a hue is mostly rounding, so it fades out."""


def has_aperture(frame: Frame) -> bool:
    return bool(frame.layers.keys() & {"colour", "aspect", "coverage"})


def aspect_of(frame: Frame) -> np.ndarray:
    """(2, rows, columns): hue and saturation as a vector, which turns with the picture."""
    shape = frame.grid.shape
    if "aspect" in frame.layers:
        return resize(frame.layers["aspect"], shape).transpose(2, 0, 1)
    if "colour" not in frame.layers:
        return np.zeros((2, *shape), np.float32)
    colour = frame.layers["colour"]
    rows = min(colour.shape[0], _PIXELS_A_CELL * shape[0])
    columns = min(colour.shape[1], _PIXELS_A_CELL * shape[1])
    colour = resize(colour, (rows, columns))
    hue, lightness, saturation = cv2.split(
        cv2.cvtColor(colour[..., :3] / np.float32(255), cv2.COLOR_RGB2HLS)
    )
    strength = 2 * saturation * np.minimum(lightness * (1 / _TOO_DARK), 1)
    vector = cv2.polarToCart(strength, 360 - hue, angleInDegrees=True)
    return np.array([resize(each, shape) for each in vector])


def coverage_of(frame: Frame) -> np.ndarray:
    """(rows, columns): the share of a circle that each cell was seen from."""
    if "coverage" in frame.layers:
        return resize(frame.layers["coverage"].astype(np.float32), frame.grid.shape)
    return np.full(frame.grid.shape, 1.0 if "colour" in frame.layers else SINGLE_LOOK, np.float32)
