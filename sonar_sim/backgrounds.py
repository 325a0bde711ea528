"""Real seabed to put simulated things on."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from sonar_core.filters import resize
from sonar_core.readers.image import brightness, read_image
from sonar_sim.scenes import log_uniform

TRAINING = [
    ("scenes/sassed_13.png", np.s_[:, :], False),
    ("scenes/sassed_13.png", np.s_[:, :], True),
    ("scenes/aircraft_channel0.jpg", np.s_[:1150, 60:1350], True),
    ("scenes/aircraft_channel0.jpg", np.s_[1420:, 60:1650], True),
]
"""Real seabed whose terms allow training: the file, its part without water column or objects,
and whether to transpose it."""


def load(
    data: Path, parts: Sequence[tuple[str, tuple[slice, slice], bool]] = TRAINING
) -> list[np.ndarray]:
    images = [(brightness(read_image(data / name))[part] + 1, turn) for name, part, turn in parts]
    return [np.ascontiguousarray(image.T if turn else image) for image, turn in images]


def under(
    backgrounds: Sequence[np.ndarray],
    things: np.ndarray,
    rng: np.random.Generator,
    shrink: float = 3,
) -> np.ndarray:
    """Amplitude for a square scene, given the mask of what lies on it.

    Up to `shrink` pixels of the background make one of its cells.
    """
    side = len(things)
    image = backgrounds[int(rng.integers(len(backgrounds)))]
    rows, columns = (min(round(side * log_uniform(rng, 0.8, shrink)), each) for each in image.shape)
    top, left = rng.integers(np.subtract(image.shape, (rows - 1, columns - 1)))
    crop = resize(image[top : top + rows, left : left + columns], (side, side))
    crop = crop / np.median(crop)
    # A thing covers the seabed's texture, and keeps only its speckle.
    return np.where(things > 0, crop / np.maximum(cv2.blur(crop, (7, 7)), 0.05), crop)
