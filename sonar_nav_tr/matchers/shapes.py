"""Which of several shapes of a view fits the taught seabed best, at half resolution.

A current that odometry misses stretches and shears a frame by more than registration can follow.
"""

import itertools
import math

import cv2
import numpy as np

from sonar_core.filters import resize
from sonar_core.pose import transform
from sonar_nav_tr.matchers.query import Query
from sonar_nav_tr.matchers.taught_seabed import TaughtSeabed, at, sampled

SPACING_CELLS = 3.0
"""Between neighbouring shapes. Registration closes half of it."""
_WIDEST_SIGMAS, _MOST_STEPS = 2.8, 6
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


def scores(
    query: Query, seabed: TaughtSeabed, node: int, matrices: np.ndarray, reach_cells: int
) -> np.ndarray:
    """(matrices,): the best score of each within reach of where it puts the view."""
    rows, columns = (max(side // 2, 1) for side in query.view.grid.shape)
    seen = resize(query.features[: 2 * rows, : 2 * columns], (rows, columns))
    reach = math.ceil(reach_cells / 2)
    size = [cv2.getOptimalDFTSize(side + 2 * reach) for side in (rows, columns)]
    windows = matrices @ _HALVED @ at(-reach, -reach)

    to_first = np.linalg.inv(windows[0])
    outline = [(0, 0), (size[1], 0), (0, size[0]), size[::-1]]
    corners = np.concatenate([transform(to_first @ each, outline) for each in windows])
    low, high = np.floor(corners.min(axis=0)), np.ceil(corners.max(axis=0))
    width, height = np.minimum(high - low, 4 * max(size)).astype(int).tolist()
    canvas_matrix = windows[0] @ at(*low)
    fine = seabed.draw(canvas_matrix @ np.linalg.inv(_HALVED), (2 * height, 2 * width), node, True)
    canvas, to_canvas = resize(fine, (height, width)), np.linalg.inv(canvas_matrix)

    spectrum = cv2.dft(np.pad(seen, ((0, size[0] - rows), (0, size[1] - columns))))
    best = []
    for window in windows:
        taught = cv2.dft(sampled(canvas, to_canvas @ window, tuple(size)))
        product = cv2.mulSpectrums(taught, spectrum, 0, conjB=True)
        correlation = cv2.idft(product, flags=cv2.DFT_REAL_OUTPUT)
        near = correlation[: 2 * reach + 1, : 2 * reach + 1]
        best.append(near.max() / max(correlation.std(), near.std(), 1e-6))
    return np.array(best)
