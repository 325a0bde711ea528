"""From a correlation peak to the affine map that fits best, by Gauss and Newton's method."""

from collections.abc import Callable

import cv2
import numpy as np

from sonar_core.pose import transform
from sonar_nav_tr.matchers.warp import SHIFT, SKEW, Axes, Fix, Patches, Prediction

_STEPS, _SETTLED_CELLS, _LONGEST_STEP_CELLS = 8, 0.1, 1.5
_PATCH_CELLS = 16
"""Patches this wide have nearly independent errors."""
_FLOOR_CELLS = 0.2
"""What interpolation and resampling leave unknown of even a perfect match."""
_SHAPE_SLACK_CELLS = 1.0
"""How far the shape may stray from a confident prediction, since odometry does slip."""


def refined(
    seen: np.ndarray,
    taught_at: Callable[[np.ndarray], np.ndarray],
    axes: Axes,
    start: Prediction,
    score: float,
) -> Fix:
    """`taught_at` draws the taught features on the view's cells, for a matrix such as `start`'s."""
    patches, matrix = _Patches(seen.shape, axes), start.matrix
    restraint = np.linalg.inv(start.covariance + np.eye(6) * _SHAPE_SLACK_CELLS**2)
    seen_slopes = _slopes(seen)
    for _ in range(_STEPS):
        taught = taught_at(matrix)
        information, pull = _normal_equations(seen, seen_slopes, taught, patches)
        strayed = axes.warp(start.matrix, matrix)
        step = np.linalg.solve(information + restraint, pull - restraint @ strayed)
        if np.abs(step).max() < _SETTLED_CELLS:
            break
        matrix = axes.warped(matrix, step / max(np.abs(step).max() / _LONGEST_STEP_CELLS, 1))
    else:
        pull = np.zeros(6)
    # The filter has its own prior, so the restraint is left out of what it is told.
    covariance = np.linalg.inv(information + np.eye(6) * 1e-3)
    step = np.clip(covariance @ pull, -_LONGEST_STEP_CELLS, _LONGEST_STEP_CELLS)
    covariance += np.eye(6) * _FLOOR_CELLS**2
    parts = patches.of(seen, taught, matrix, score)
    return Fix(axes.warped(matrix, step), covariance, score, parts)


def starting_covariance(predicted: np.ndarray, found: np.ndarray) -> np.ndarray:
    """A peak has `found` the shift and the skew, to within that covariance. The rest is as was."""
    covariance, searched = predicted.copy(), [*SHIFT, SKEW]
    covariance[searched], covariance[:, searched] = 0, 0
    covariance[np.ix_(searched, searched)] = found
    return covariance


class _Patches:
    def __init__(self, shape: tuple[int, ...], axes: Axes) -> None:
        self._counts = [max(round(side / _PATCH_CELLS), 3) for side in shape[::-1]]
        columns, rows = (
            (np.arange(count) + 0.5) * side / count - 0.5
            for count, side in zip(self._counts, shape[::-1], strict=True)
        )
        self._middles = np.dstack(np.meshgrid(columns, rows)).reshape(-1, 2)
        self.basis = np.c_[(self._middles - axes.middle) / axes.spread, np.ones(len(self._middles))]
        """(patches, 3): how far each term of a warp moves each patch."""

    def means(self, image: np.ndarray) -> np.ndarray:
        return cv2.resize(image, self._counts, interpolation=cv2.INTER_AREA).ravel().astype(float)

    def of(self, seen: np.ndarray, taught: np.ndarray, matrix: np.ndarray, score: float) -> Patches:
        x, y = transform(matrix, self._middles).T
        products, chance = self.means(seen * taught), self.means(np.square(seen * taught))
        scores = score * products / max(products.sum(), 1e-9)
        return Patches(x + 1j * y, scores, chance / max(chance.sum(), 1e-9))


def _normal_equations(
    seen: np.ndarray, seen_slopes: list[np.ndarray], taught: np.ndarray, patches: _Patches
) -> tuple[np.ndarray, np.ndarray]:
    """The information that two pictures hold on the warp between them, and its pull on it."""
    shared = cv2.erode(((seen != 0) & (taught != 0)).view(np.uint8), None).astype(np.float32)
    slopes = [each * shared for each in _slopes(taught)]
    # Speckle differs between the legs, so only the slopes that both have curve the peak.
    common = sum(cv2.sumElems(a * b)[0] for a, b in zip(slopes, seen_slopes, strict=True))
    own = sum(cv2.sumElems(each * each)[0] for each in slopes)
    if common <= 0:
        return np.zeros((6, 6)), np.zeros(6)
    # Smoothed as the slopes are, or each step would overshoot.
    seen, taught = (cv2.GaussianBlur(each, (3, 3), 0) for each in (seen, taught))
    basis, pairs = patches.basis, zip(slopes, seen_slopes, strict=True)
    pulls = [patches.means(seen * slope - taught * shared * other) / 2 for slope, other in pairs]
    by_patch = np.hstack([pull[:, None] * basis for pull in pulls])
    energies = [[patches.means(a * b) for b in slopes] for a in slopes]
    curvature = np.block([[basis.T * each @ basis for each in row] for row in energies])
    curvature *= common / own
    # The patches' disagreement measures the noise, whatever its cause.
    scatter = float(np.square(pulls).sum() / np.trace(curvature[2::3, 2::3]))
    freedom = int(np.count_nonzero(energies[0][0]))
    scatter *= freedom / max(freedom - 3, 0.5)
    return curvature / max(scatter, 1e-9), by_patch.sum(axis=0) / max(scatter, 1e-9)


def _slopes(image: np.ndarray) -> list[np.ndarray]:
    """Along the rows, and down the columns."""
    return [cv2.Sobel(image, -1, *order, scale=1 / 8) for order in ((1, 0), (0, 1))]
