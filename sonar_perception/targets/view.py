"""What the target network is shown and what it gives. Training uses the same definitions."""

import cv2
import numpy as np

CHANNELS = ["root_amplitude", "valid"]
OUTPUTS = ("score", "left", "top", "right", "bottom", "mask")
"""The score and the mask are log odds. The others are cells from there to the sides of the box."""
OUTPUT_CELLS = 8
"""Input cells to one of the output, each way."""
SMALLEST_CELLS, LARGEST_CELLS = 28, 160
"""The longer side of the targets that it looks for. Larger ones are for a coarser view."""
_CONTRAST, _BRIGHTEST = 2.5, 5.0


def network_input(amplitude: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """(2, rows, columns) float32. The contrast is left as it is, so bare seabed stays flat."""
    root = cv2.sqrt(np.minimum(amplitude, np.float32(_BRIGHTEST)))
    return np.array([_CONTRAST * (root - 1) * valid, valid], np.float32)
