"""The smooth warp between two placed passes, from a model made by `train flow`."""

import numpy as np

from sonar_core.filters import resize
from sonar_core.inference import Model

SIDE = 256
"""Cells a side at which the network looks."""


def mesh_from(
    model: Model, fixed: np.ndarray, moved: np.ndarray, shape: tuple[int, int]
) -> np.ndarray:
    """(rows, columns, 2) shifts in the textures' cells."""
    flow = model.segment(np.array([fixed, moved]))[:2]
    return np.dstack([resize(each, shape) for each in flow]).astype(float)
