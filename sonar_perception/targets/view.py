"""What the target network is shown and what it gives. Training uses the same definitions."""

from typing import TypeVar

import numpy as np

from sonar_core.aperture import SINGLE_LOOK, aspect_of, coverage_of, has_aperture
from sonar_core.frame import Frame

CHANNELS = ["root_amplitude", "valid", "aspect_east", "aspect_north", "circle_share"]
OUTPUT_CELLS, MASK_CELLS = 8, 2
"""Input cells, each way, to one cell of the output and to one of the mask."""
MASK_FOLD = OUTPUT_CELLS // MASK_CELLS
SCORE, REACH, MASK = 0, slice(1, 5), slice(5, 5 + MASK_FOLD**2)
"""The output's channels. The score and the mask are log odds. The reach is in input cells, to the
left, top, right and bottom of the box. Each channel of the mask is one cell of a square."""
SMALLEST_CELLS, LARGEST_CELLS = 24, 160
"""The longer side of the targets that it looks for. Larger ones are for a coarser view."""
BRIGHTEST = 9.0
"""Amplitude, against typical seabed."""
WHOLE_CIRCLE = 1 - SINGLE_LOOK
_CONTRAST = 2.5

Array = TypeVar("Array")


def network_input(frame: Frame) -> np.ndarray:
    """(CHANNELS, rows, columns) float32, all 0 where there is no data."""
    planes = np.zeros((len(CHANNELS), *frame.grid.shape), np.float32)
    planes[0] = centred(np.sqrt(np.minimum(frame.amplitude, np.float32(BRIGHTEST))))
    planes[1] = 1
    if has_aperture(frame):
        planes[2:4] = aspect_of(frame)
        planes[4] = circle_share(frame)
    return np.multiply(planes, frame.valid, out=planes)


def centred(root_amplitude: Array) -> Array:
    """The contrast is left as it is, so bare seabed stays flat. It takes arrays and tensors."""
    return _CONTRAST * (root_amplitude - 1)  # type: ignore[operator]


def circle_share(frame: Frame) -> np.ndarray:
    """(rows, columns): how much of a circle each cell was seen from, beyond a single look."""
    return np.maximum(coverage_of(frame) - SINGLE_LOOK, 0)


def mask_of(outputs: np.ndarray) -> np.ndarray:
    """(outputs, rows, columns) to the mask's log odds, with MASK_FOLD times as many each way."""
    _, rows, columns = outputs.shape
    squares = outputs[MASK].reshape(MASK_FOLD, MASK_FOLD, rows, columns)
    return squares.transpose(2, 0, 3, 1).reshape(rows * MASK_FOLD, columns * MASK_FOLD)
