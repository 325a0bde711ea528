"""A piece of simulated seabed, and its labels."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np


class Label(IntEnum):
    SEDIMENT = 0
    BOULDER = 1
    ROCK = 2
    VESSEL = 3
    AIRCRAFT = 4
    CLUTTER = 5
    DEBRIS = 6
    ORDNANCE = 7


TARGETS = tuple(label for label in Label if label >= Label.VESSEL)


class Patch(NamedTuple):
    """(rows, columns) each."""

    height_m: np.ndarray
    """Bathymetry: above the mean seabed."""
    strength_db: np.ndarray
    """Backscatter, against sand."""
    label: np.ndarray
