"""Which of several shapes of a view fits the taught seabed best, at half resolution.

A current that odometry misses stretches and shears a frame by more than registration can follow.
"""

import itertools
import math
from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from sonar_core.filters import resize
from sonar_nav_tr.matchers.pictures import at, sampled, spectrum_of, spread

Drawing = Callable[[np.ndarray, tuple[int, int]], np.ndarray]
"""Gives the taught features for a matrix and a shape."""

SPACING_CELLS = 3.0
"""Between neighbouring shapes. Registration closes half of it."""
_WIDEST_SIGMAS, _MOST_STEPS = 2.8, 6
_LARGEST_CANVAS_WINDOWS = 4
_HALVED = np.array([[2, 0, 0.5], [0, 2, 0.5], [0, 0, 1]])


def is_wide(covariance: np.ndarray) -> bool:
    """Whether registration alone may fail to find a shape that has this covariance."""
    return bool(_WIDEST_SIGMAS**2 * np.linalg.eigvalsh(covariance)[-1] > SPACING_CELLS**2)


def lattice(
    covariance: np.ndarray, spacing: float = SPACING_CELLS
) -> tuple[np.ndarray, np.ndarray]:
    """Offsets that cover a Gaussian, likeliest first, and each one's squared distance in sigmas."""
    variances, directions = np.linalg.eigh(covariance)
    sigmas = np.sqrt(np.maximum(variances, 1e-9))
    steps = np.minimum(_WIDEST_SIGMAS * sigmas // spacing, _MOST_STEPS).astype(int)
    offsets = spacing * np.array(list(itertools.product(*(range(-n, n + 1) for n in steps))))
    distances = np.square(offsets / sigmas).sum(axis=1)
    order = np.argsort(distances, kind="stable")[: np.count_nonzero(distances <= _WIDEST_SIGMAS**2)]
    return offsets[order] @ directions.T, distances[order]


class Placed(NamedTuple):
    score: float
    matrix: np.ndarray
    """From (column, row) of the view to the route frame."""


def best_shifts(
    seen: np.ndarray, draw: Drawing, matrices: np.ndarray, reach_cells: int
) -> list[Placed]:
    """For each matrix, the best place for the features `seen`, within reach of where it says."""
    rows, columns = (max(side // 2, 1) for side in seen.shape)
    halved = resize(seen[: 2 * rows, : 2 * columns], (rows, columns))
    reach = math.ceil(reach_cells / 2)
    height, width = (cv2.getOptimalDFTSize(side + 2 * reach) for side in (rows, columns))
    windows = matrices @ _HALVED @ at(-reach, -reach)
    canvas, to_canvas = _canvas(draw, windows, height, width)

    spectrum = spectrum_of(halved, (height, width))
    found = []
    for matrix, window in zip(matrices, windows, strict=True):
        taught = cv2.dft(sampled(canvas, to_canvas @ window, (height, width)))
        product = cv2.mulSpectrums(taught, spectrum, 0, conjB=True)
        correlation = cv2.idft(product, flags=cv2.DFT_REAL_OUTPUT)
        near = correlation[: 2 * reach + 1, : 2 * reach + 1]
        _, peak, _, (column, row) = cv2.minMaxLoc(near)
        chance = max(spread(correlation), spread(near), 1e-6)
        found.append(Placed(peak / chance, matrix @ at(2 * (column - reach), 2 * (row - reach))))
    return found


def _canvas(
    draw: Drawing, windows: np.ndarray, height: int, width: int
) -> tuple[np.ndarray, np.ndarray]:
    """The taught seabed under all the windows, and the matrix from the route frame to it."""
    outline = np.array([(0, width, 0, width), (0, 0, height, height), (1, 1, 1, 1)])
    corners = (np.linalg.inv(windows[0]) @ windows @ outline)[:, :2]
    low, high = np.floor(corners.min(axis=(0, 2))), np.ceil(corners.max(axis=(0, 2)))
    largest = _LARGEST_CANVAS_WINDOWS * max(height, width)
    columns, rows = np.minimum(high - low, largest).astype(int).tolist()
    matrix = windows[0] @ at(*low)
    fine = draw(matrix @ np.linalg.inv(_HALVED), (2 * rows, 2 * columns))
    return resize(fine, (rows, columns)), np.linalg.inv(matrix)
