"""A smooth warp between two textures that already nearly match."""

from functools import lru_cache

import cv2
import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from sonar_core.filters import blur, resize

_STIFFNESS, _SAG = 0.2, 0.004
_CELLS_A_SAMPLE = 10.0
"""Neighbouring cells of a texture are alike: this many are worth one independent sample."""


def refined(
    fixed: np.ndarray, moved: np.ndarray, mesh: np.ndarray, cell: float, radius: int
) -> np.ndarray:
    """A better `mesh`: (rows, columns, 2) shifts, where `moved` is already warped by the old one.

    `cell` is the size of the textures' cells in the mesh's units.
    """
    shift, information = _blocks(fixed, moved, mesh.shape[:2], radius)
    wanted, trust, count = mesh + shift * cell, np.ones(mesh.shape[:2]), mesh.size // 2
    # Bending is measured against the mesh's spacing, so that stiffness has no units.
    spacing = cell * fixed.shape[1] / mesh.shape[1]
    bending = _bending(*mesh.shape[:2]) * (_STIFFNESS * (32 / spacing) ** 2)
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
    span, (rows, columns) = 2 * radius + 1, fixed.shape
    padded = np.pad(moved, radius)
    products = (fixed * padded[y : y + rows, x : x + columns] for y, x in np.ndindex(span, span))
    scores = np.array([resize(each, (shape[0], shape[1])) for each in products])
    pooled = np.array([blur(each, 0.8) for each in scores]).reshape(span, span, *shape)
    inner = pooled[1:-1, 1:-1].reshape(-1, *shape).argmax(axis=0)
    y, x = np.divmod(inner, span - 2)
    near = np.arange(3)[:, None, None]
    at = (y + near[:, None], x + near[None], *np.indices(shape))
    own, wide = scores.reshape(pooled.shape)[at], pooled[at]

    slope = np.stack([own[1, 2] - own[1, 0], own[2, 1] - own[0, 1]], axis=-1) / 2
    xx, yy = 2 * wide[1, 1] - wide[1, 0] - wide[1, 2], 2 * wide[1, 1] - wide[0, 1] - wide[2, 1]
    xy = (wide[0, 2] + wide[2, 0] - wide[0, 0] - wide[2, 2]) / 4
    values, vectors = np.linalg.eigh(np.stack([xx, xy, xy, yy], axis=-1).reshape(*shape, 2, 2))
    step = np.einsum("...ij,...j,...kj,...k->...i", vectors, 1 / values.clip(0.03), vectors, slope)
    samples = fixed.size / wide[1, 1].size / _CELLS_A_SAMPLE
    likeness = wide[1, 1].clip(0, 0.9)
    values = values.clip(0) * (samples * likeness / (1 - likeness**2))[..., None]
    information = np.einsum("...ij,...j,...kj->...ik", vectors, values, vectors)
    return np.stack([x, y], axis=-1) + 1 - radius + step.clip(-1.5, 1.5), information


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
