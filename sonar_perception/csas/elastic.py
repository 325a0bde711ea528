"""A smooth warp between two textures that already nearly match."""

from functools import lru_cache

import cv2
import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from sonar_core.filters import blur, resize

_STIFFNESS, _SAG = 0.2, 0.004
_STIFFNESS_SPACING = 32
"""The mesh's spacing, in the reference's cells, for which the stiffness is given."""
_POOLING_BLOCKS = 0.8
"""A block finds its peak with its neighbours' help, over this radius."""
_FLATTEST_PEAK, _MAX_STEP_CELLS, _MAX_LIKENESS = 0.03, 1.5, 0.9
_CELLS_A_SAMPLE = 10.0
"""Neighbouring cells of a texture are alike: this many are worth one independent sample."""


def refined(
    fixed: np.ndarray, moved: np.ndarray, mesh: np.ndarray, cell: float, radius: int
) -> np.ndarray:
    """A better `mesh`: (rows, columns, 2) shifts, where `moved` is already warped by the old one.

    `cell` is the size of the textures' cells in the mesh's units.
    """
    shift, information = _blocks(fixed, moved, mesh.shape[:2], radius)
    wanted = mesh + shift * cell
    trust = np.ones(mesh.shape[:2])
    count = trust.size
    # Bending is measured against the mesh's spacing, so that stiffness has no units.
    spacing = cell * fixed.shape[1] / mesh.shape[1]
    bending = _bending(*mesh.shape[:2]) * (_STIFFNESS * (_STIFFNESS_SPACING / spacing) ** 2)
    # Where the seabed says nothing, the rigid placement is likelier than any slope going on.
    bending = bending + sparse.identity(2 * count) / (count * (_SAG * cell * max(fixed.shape)) ** 2)
    for _ in range(radius):
        blocks = information * (trust / cell**2)[..., None, None] + 1e-7 * np.eye(2)
        data = sparse.bsr_array((blocks.reshape(-1, 2, 2), np.arange(count), np.arange(count + 1)))
        mesh = spsolve((data + bending).tocsc(), data @ wanted.ravel()).reshape(mesh.shape)
        trust = 1 / (1 + np.square((wanted - mesh) / cell).sum(axis=2))
    return mesh


def _blocks(
    fixed: np.ndarray, moved: np.ndarray, shape: tuple[int, ...], radius: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each block's best shift (rows, columns, 2), and the inverse of its covariance."""
    scores = _correlations(fixed, moved, shape, radius)
    pooled = np.array([[blur(each, _POOLING_BLOCKS) for each in row] for row in scores])
    inner = pooled[1:-1, 1:-1]
    y, x = np.divmod(inner.reshape(-1, *shape).argmax(axis=0), len(inner))
    near = np.arange(3)[:, None, None]
    round_the_peak = (y + near[:, None], x + near[None], *np.indices(shape))
    own, wide = scores[round_the_peak], pooled[round_the_peak]

    # One Newton step: a block's own slope, over the curvature that it shares with its neighbours.
    slope = np.stack([own[1, 2] - own[1, 0], own[2, 1] - own[0, 1]], axis=-1) / 2
    curvatures, axes = np.linalg.eigh(_curvature(wide))
    inverse = _along(axes, 1 / curvatures.clip(_FLATTEST_PEAK))
    step = (inverse @ slope[..., None])[..., 0].clip(-_MAX_STEP_CELLS, _MAX_STEP_CELLS)

    samples = fixed.size / wide[1, 1].size / _CELLS_A_SAMPLE
    likeness = wide[1, 1].clip(0, _MAX_LIKENESS)
    strength = samples * likeness / (1 - likeness**2)
    information = _along(axes, curvatures.clip(0) * strength[..., None])
    return np.stack([x, y], axis=-1) + 1 - radius + step, information


def _correlations(
    fixed: np.ndarray, moved: np.ndarray, shape: tuple[int, ...], radius: int
) -> np.ndarray:
    """(shifts down, shifts across, rows, columns): each block's, at every shift within `radius`."""
    span, (rows, columns) = 2 * radius + 1, fixed.shape
    padded = np.pad(moved, radius)
    products = (fixed * padded[y : y + rows, x : x + columns] for y, x in np.ndindex(span, span))
    scores = np.array([resize(each, (shape[0], shape[1])) for each in products])
    return scores.reshape(span, span, *shape)


def _curvature(peak: np.ndarray) -> np.ndarray:
    """(rows, columns, 2, 2), from the (3, 3, rows, columns) scores round each block's peak."""
    xx = 2 * peak[1, 1] - peak[1, 0] - peak[1, 2]
    yy = 2 * peak[1, 1] - peak[0, 1] - peak[2, 1]
    xy = (peak[0, 2] + peak[2, 0] - peak[0, 0] - peak[2, 2]) / 4
    return np.stack([xx, xy, xy, yy], axis=-1).reshape(*xx.shape, 2, 2)


def _along(axes: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The symmetric matrices that have those eigenvectors and eigenvalues."""
    return np.einsum("...ij,...j,...kj->...ik", axes, values, axes)


@lru_cache(4)
def _bending(rows: int, columns: int) -> sparse.csr_array:
    """The energy of a thin plate, for x and y interleaved. An affine warp has none."""

    def difference(count: int, order: int) -> sparse.csr_array:
        return sparse.csr_array(np.diff(np.eye(count), order, axis=0))

    terms = [sparse.kron(difference(rows, a), difference(columns, 2 - a)) for a in (0, 1, 1, 2)]
    return sparse.csr_array(sparse.kron(sum(term.T @ term for term in terms), np.eye(2)))


def dense(mesh: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """The mesh's shifts at each cell of an image that it covers. Its slope goes on to the edges."""
    padded = np.pad(mesh, ((2, 2), (2, 2), (0, 0)), "reflect", reflect_type="odd").astype("f4")
    rows, columns = np.divide(mesh.shape[:2], shape)
    matrix = np.array([[columns, 0, 1.5 + columns / 2], [0, rows, 1.5 + rows / 2]])
    return cv2.warpAffine(
        padded, matrix, shape[::-1], flags=cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
    )
