"""From a correlation peak to the affine map that fits best, by Gauss and Newton's method."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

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
    picture = _Picture.of(seen)
    for _ in range(_STEPS):
        taught = taught_at(matrix)
        information, pull = _normal_equations(picture, _Picture.of(taught), patches)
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
        across = image @ _averaging(image.shape[1], self._counts[0])
        return (_averaging(image.shape[0], self._counts[1]).T @ across).ravel().astype(float)

    def of(self, seen: np.ndarray, taught: np.ndarray, matrix: np.ndarray, score: float) -> Patches:
        x, y = transform(matrix, self._middles).T
        products, chance = self.means(seen * taught), self.means(np.square(seen * taught))
        scores = score * products / max(products.sum(), 1e-9)
        return Patches(x + 1j * y, scores, chance / max(chance.sum(), 1e-9))


@lru_cache(32)
def _averaging(cells: int, parts: int) -> np.ndarray:
    """(cells, parts): the share that each cell has in the mean of each of some equal parts."""
    edges = np.linspace(0, cells, parts + 1)
    before_edge = np.clip(edges - np.arange(cells)[:, None], 0, 1)
    return (np.diff(before_edge) * parts / cells).astype(np.float32)


class _Picture(NamedTuple):
    valid: np.ndarray
    smooth: np.ndarray
    """Smoothed as the slopes are, or each step would overshoot."""
    slopes: list[np.ndarray]
    """Along the rows, and down the columns."""

    @classmethod
    def of(cls, features: np.ndarray) -> "_Picture":
        slopes = [cv2.Sobel(features, -1, *order, scale=1 / 8) for order in ((1, 0), (0, 1))]
        return cls(features != 0, cv2.GaussianBlur(features, (3, 3), 0), slopes)


def _normal_equations(
    seen: _Picture, taught: _Picture, patches: _Patches
) -> tuple[np.ndarray, np.ndarray]:
    """The information that two pictures hold on the warp between them, and its pull on it."""
    shared = cv2.erode((seen.valid & taught.valid).view(np.uint8), None).astype(np.float32)
    along, down = slopes = [each * shared for each in taught.slopes]
    pairs = list(zip(slopes, seen.slopes, strict=True))
    # Speckle differs between the legs, so only the slopes that both have curve the peak.
    common = sum(float(np.vdot(slope, other)) for slope, other in pairs)
    own = sum(float(np.vdot(slope, slope)) for slope in slopes)
    if common <= 0:
        return np.zeros((6, 6)), np.zeros(6)
    under = taught.smooth * shared
    pulls = [patches.means(seen.smooth * slope - under * other) / 2 for slope, other in pairs]
    pull = (np.array(pulls) @ patches.basis).ravel()

    crossed = patches.means(along * down)
    energies = np.array([[patches.means(along**2), crossed], [crossed, patches.means(down**2)]])
    blocks = (patches.basis.T * energies[:, :, None]) @ patches.basis
    curvature = blocks.transpose(0, 2, 1, 3).reshape(6, 6) * common / own
    # The patches' disagreement measures the noise, whatever its cause.
    scatter = float(np.square(pulls).sum() / curvature[SHIFT, SHIFT].sum())
    freedom = int(np.count_nonzero(energies[0, 0]))
    scatter = max(scatter * freedom / max(freedom - 3, 0.5), 1e-9)
    return curvature / scatter, pull / scatter
