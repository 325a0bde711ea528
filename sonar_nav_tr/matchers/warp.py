"""How two affine placements of one view differ, as six numbers of one unit.

Each is the root mean square distance, in cells, that one kind of change moves the view's seabed.
"""

from typing import NamedTuple

import cv2
import numpy as np

STRETCH_ALONG, SKEW, ALONG, SHEAR, STRETCH_ACROSS, ACROSS = range(6)
"""The first three move cells along the track, by their column, by their row, and all alike. The
last three move them across it. A turn is a skew and a shear, and a cross-current is a shear."""
SHAPE = [STRETCH_ALONG, SHEAR, STRETCH_ACROSS]
"""What a search of shifts and skews does not cover."""
SHIFT = [ALONG, ACROSS]


class Axes(NamedTuple):
    """The middle of a view's seabed and its spread, each as (column, row)."""

    middle: np.ndarray
    spread: np.ndarray

    @classmethod
    def of(cls, seen: np.ndarray) -> "Axes":
        moments = cv2.moments(seen.view(np.uint8))
        if not (cells := moments["m00"]):
            return cls.of(np.ones_like(seen))
        middle = np.array([moments["m10"], moments["m01"]]) / cells
        variances = np.array([moments["mu20"], moments["mu02"]]) / cells
        return cls(middle, np.sqrt(np.maximum(variances, 1.0)))

    @property
    def matrix(self) -> np.ndarray:
        """From spreads about the middle to cells."""
        (column, row), (width, height) = self.middle, self.spread
        return np.array([[width, 0, column], [0, height, row], [0, 0, 1]])

    def warp(self, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        """(..., 6), from one 3 x 3 matrix of cells to metres to (..., 3, 3) others."""
        change = (np.linalg.inv(start) @ end - np.eye(3)) @ self.matrix
        return change[..., :2, :].reshape(*change.shape[:-2], 6)

    def warped(self, matrix: np.ndarray, warp: np.ndarray) -> np.ndarray:
        change = np.r_[warp, 0, 0, 0].reshape(3, 3) @ np.linalg.inv(self.matrix)
        return matrix @ (np.eye(3) + change)


class Prediction(NamedTuple):
    matrix: np.ndarray
    """3 x 3, from (column, row) of the view to the route frame."""
    covariance: np.ndarray
    """6 x 6, of the warp."""
    luck: float = 0.0
    """What being the best of several has added to its squared score."""


class Patches(NamedTuple):
    """The parts of a fix's seabed, as (patches,) arrays."""

    place: np.ndarray
    """In the route frame, as x + iy."""
    score: np.ndarray
    """What each adds to the correlation, in standard deviations of the whole."""
    share: np.ndarray
    """Of the whole's variance by chance."""


class Fix(NamedTuple):
    matrix: np.ndarray
    covariance: np.ndarray
    score: float = 0.0
    """The peak's height over chance in standard deviations, less what a search gains by luck."""
    patches: Patches | None = None
