"""Dense flow between two passes: a rigid placement, then a smooth warp, coarse to fine."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import fft

from sonar_core.frame import Frame
from sonar_core.grid import Grid
from sonar_core.inference import Model
from sonar_core.pose import transform
from sonar_perception.csas import elastic, learned_flow, rigid
from sonar_perception.csas.config import AlignmentConfig
from sonar_perception.csas.texture import Detail, cells, edges, shading, texture, warped

_COARSEST, _FINEST, _MESH = 96, 1024, 24
"""Cells a side."""
_SMALL_CELLS, _WIDE_RADIUS, _MAX_WIDE_STEPS, _SETTLED_CELLS = 300**2, 3, 12, 0.3
_MIN_OVERLAP_CELLS = 1500
_SURE = 0.97
_ACCEPTED_SCORE = 12.0
"""Standard deviations above chance. Unrelated seabed can reach 10."""


class Alignment(NamedTuple):
    flow: np.ndarray
    """(rows, columns, 2) float32, x then y: cell p of the reference is at p + flow in the other."""
    confidence: float
    """0 to 1."""

    @property
    def accepted(self) -> bool:
        return self.confidence >= 0.5


class _Level:
    """Both passes' textures with cells `cell` times the reference's."""

    def __init__(
        self, reference: Frame, other: Frame, placed: Grid, detail: Detail, cell: float
    ) -> None:
        small, moving = (
            each.resampled(cell * reference.grid.resolution_m) for each in (reference, other)
        )
        self.cell, self._frames, self._detail = cell, (small, moving), detail
        self.fixed, self._seen = (
            texture(each.amplitude, each.valid, detail) for each in (small, moving)
        )
        corner = placed.origin @ other.grid.origin.inverse() @ moving.grid.origin
        self._grids = small.grid, moving.grid._replace(origin=corner)

    def moved(self, mesh: np.ndarray) -> np.ndarray:
        return warped(self._seen, _flow(mesh / self.cell, *self._grids))

    def fitted(self, mesh: np.ndarray) -> np.ndarray:
        """Each step reaches only a few cells, so a strong bend is followed from where it fits."""
        is_small = self.fixed.size < _SMALL_CELLS
        for _ in range(_MAX_WIDE_STEPS if is_small else 0):
            last, mesh = mesh, self._stepped(mesh, _WIDE_RADIUS)
            if np.percentile(np.abs(mesh - last), 98) < _SETTLED_CELLS * self.cell:
                break
        for radius in range(_WIDE_RADIUS - 1, 0, -1):
            mesh = self._stepped(mesh, radius)
        return mesh

    def _stepped(self, mesh: np.ndarray, radius: int) -> np.ndarray:
        return elastic.refined(self.fixed, self.moved(mesh), mesh, self.cell, radius)

    def misfit(self, mesh: np.ndarray) -> float:
        """The share of the detail, at its own contrast, that the two do not have in common."""
        a, b = (self._detail(each.amplitude, each.valid) for each in self._frames)
        b = warped(b, _flow(mesh / self.cell, *self._grids))
        a, b = a * (b != 0), b * (a != 0)
        return 1 - float((a * b).sum()) ** 2 / (float((a * a).sum() * (b * b).sum()) + 1e-9)


class Aligner:
    def __init__(self, config: AlignmentConfig | None = None) -> None:
        self._config = config or AlignmentConfig()
        self._model = (
            Model(Path(self._config.flow_model), "flow") if self._config.flow_model else None
        )

    def align(self, reference: Frame, other: Frame) -> Alignment:
        found = self._align(reference, other, shading)
        if found.confidence < _SURE:
            found = max(found, self._align(reference, other, edges), key=lambda a: a.confidence)
        return found

    def _align(self, reference: Frame, other: Frame, detail: Detail) -> Alignment:
        (placed, rigid_score), side = (
            rigid.place(reference, other, detail),
            max(reference.grid.shape),
        )
        rows, columns = (
            max(3, round(each / max(side / _MESH, 12))) for each in reference.grid.shape
        )
        mesh, finest = np.zeros((rows, columns, 2)), max(1.0, side / _FINEST)
        cells_wide = [
            finest * 2**i for i in range(max(0, round(math.log2(side / finest / _COARSEST))) + 1)
        ]
        if self._model:
            level = _Level(reference, other, placed, detail, max(1.0, side / learned_flow.SIDE))
            mesh = level.cell * learned_flow.mesh_from(
                self._model, level.fixed, level.moved(mesh), (rows, columns)
            )
            cells_wide = (
                []
                if self._config.flow_alone
                else [each for each in cells_wide if each < 1.5 * level.cell]
            )
        for cell in reversed(cells_wide):
            level = _Level(reference, other, placed, detail, cell)
            mesh = level.fitted(mesh)
        # A lone target resembles itself at many shifts, but fits very closely at the right one.
        score = _significance(level.fixed, level.moved(mesh)) / math.sqrt(level.misfit(mesh) + 0.02)
        # A warp can be bent to fit anything a little, which a turn and a shift cannot.
        score *= min(rigid_score / rigid.CLEAR_SCORE, 1)
        return Alignment(
            _flow(mesh, reference.grid, placed), 1 - 0.5 ** (score / _ACCEPTED_SCORE) ** 2
        )


def _flow(mesh: np.ndarray, grid: Grid, placed: Grid) -> np.ndarray:
    """The flow from `grid` to `placed` when the mesh, in cells of `grid`, is applied first."""
    nodes = (cells(mesh.shape[:2]) + 0.5) * np.divide(grid.shape, mesh.shape[:2])[::-1] - 0.5
    matrix = np.linalg.solve(placed.matrix(), grid.matrix())
    return elastic.dense(transform(matrix, nodes + mesh) - nodes, grid.shape)


def _significance(fixed: np.ndarray, moved: np.ndarray) -> float:
    """How far the correlation stands above that at other shifts."""
    if np.count_nonzero(moved) < _MIN_OVERLAP_CELLS:
        return 0.0
    size = [fft.next_fast_len(side, True) for side in fixed.shape]
    scores = fft.irfft2(fft.rfft2(fixed * (moved != 0), size) * fft.rfft2(moved, size).conj(), size)
    peak, scores = scores[0, 0], np.roll(scores, (4, 4), (0, 1))
    scores[:9, :9] = 0
    return max(float(peak), 0.0) / max(float(scores.std()), 1e-6)
