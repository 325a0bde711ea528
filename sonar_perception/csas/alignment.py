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
_MIN_MESH_NODES, _MIN_MESH_SPACING_CELLS = 3, 12
_SMALL_CELLS, _WIDE_RADIUS, _MAX_WIDE_STEPS = 300**2, 3, 12
_SETTLED_CELLS, _SETTLED_PERCENT = 0.3, 98
_AFTER_THE_NETWORK = 1.5
"""A network's flow is refined at levels whose cells are at most this many times its own."""
_MIN_OVERLAP_CELLS, _PEAK_RADIUS_CELLS = 1500, 4
_LEAST_MISFIT = 0.02
ACCEPTED, _SURE = 0.5, 0.97
"""Confidences."""
_ACCEPTED_SCORE = 12.0
"""Standard deviations above the noise floor. Unrelated seabed can reach 10."""


class Alignment(NamedTuple):
    flow: np.ndarray
    """(rows, columns, 2) float32, x then y: cell p of the reference is at p + flow in the other."""
    confidence: float
    """0 to 1."""

    @property
    def accepted(self) -> bool:
        return self.confidence >= ACCEPTED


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

    def learned(self, model: Model, mesh: np.ndarray) -> np.ndarray:
        shape = len(mesh), mesh.shape[1]
        return self.cell * learned_flow.mesh_from(model, self.fixed, self.moved(mesh), shape)

    def fitted(self, mesh: np.ndarray) -> np.ndarray:
        """Each step reaches only a few cells, so a strong bend is followed from where it fits."""
        is_small = self.fixed.size < _SMALL_CELLS
        for _ in range(_MAX_WIDE_STEPS if is_small else 0):
            last, mesh = mesh, self._stepped(mesh, _WIDE_RADIUS)
            if np.percentile(np.abs(mesh - last), _SETTLED_PERCENT) < _SETTLED_CELLS * self.cell:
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
        self._model = None
        if self._config.flow_model:
            self._model = Model(Path(self._config.flow_model), "flow")

    def align(self, reference: Frame, other: Frame) -> Alignment:
        found = self._align(reference, other, shading)
        if found.confidence < _SURE:
            found = max(found, self._align(reference, other, edges), key=lambda a: a.confidence)
        return found

    def _align(self, reference: Frame, other: Frame, detail: Detail) -> Alignment:
        placed, rigid_score = rigid.place(reference, other, detail)
        mesh, level_cells = _flat_mesh(reference.grid), _level_cells(reference.grid)
        if self._model:
            cell = max(1.0, max(reference.grid.shape) / learned_flow.SIDE)
            level = _Level(reference, other, placed, detail, cell)
            mesh = level.learned(self._model, mesh)
            level_cells = [each for each in level_cells if each < _AFTER_THE_NETWORK * cell]
            if self._config.flow_alone:
                level_cells = []
        for cell in level_cells:
            level = _Level(reference, other, placed, detail, cell)
            mesh = level.fitted(mesh)
        return Alignment(_flow(mesh, reference.grid, placed), _confidence(level, mesh, rigid_score))


def _flat_mesh(grid: Grid) -> np.ndarray:
    """(rows, columns, 2) shifts, all 0."""
    spacing = max(max(grid.shape) / _MESH, _MIN_MESH_SPACING_CELLS)
    rows, columns = (max(_MIN_MESH_NODES, round(each / spacing)) for each in grid.shape)
    return np.zeros((rows, columns, 2))


def _level_cells(grid: Grid) -> list[float]:
    """The size of each level's cells against the grid's, coarsest first."""
    side = max(grid.shape)
    finest = max(1.0, side / _FINEST)
    halvings = max(0, round(math.log2(side / finest / _COARSEST)))
    return [finest * 2**each for each in range(halvings, -1, -1)]


def _confidence(level: _Level, mesh: np.ndarray, rigid_score: float) -> float:
    score = _significance(level.fixed, level.moved(mesh))
    # A lone target resembles itself at many shifts, but fits very closely at the right one.
    score /= math.sqrt(level.misfit(mesh) + _LEAST_MISFIT)
    # A warp can be bent to fit anything a little, which a turn and a shift cannot.
    score *= min(rigid_score / rigid.CLEAR_SCORE, 1)
    return 1 - (1 - ACCEPTED) ** (score / _ACCEPTED_SCORE) ** 2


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
    spectrum = fft.rfft2(fixed * (moved != 0), size) * fft.rfft2(moved, size).conj()
    scores = fft.irfft2(spectrum, size)
    peak = scores[0, 0]
    near = np.arange(-_PEAK_RADIUS_CELLS, _PEAK_RADIUS_CELLS + 1)
    scores[np.ix_(near % size[0], near % size[1])] = 0
    return max(float(peak), 0.0) / max(float(scores.std()), 1e-6)
