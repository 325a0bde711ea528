"""Which seabed was seen, how often, and how many boulders it holds."""

import math
import zlib
from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from sonar_core.frame import Frame
from sonar_core.grid import Grid
from sonar_core.pose import Pose
from sonar_core.raster import Raster

COVERAGE_CELL_M, DENSITY_CELL_M = 0.5, 25.0
_MIN_SHARE_SEEN = 0.5
"""Of a cell that is given a density. In a sliver, one boulder would read as a field of them."""


class Footprint(NamedTuple):
    """A frame's core, small enough to keep for a whole survey."""

    grid: Grid
    packed: bytes
    area_m2: float
    time_s: float = math.nan

    @classmethod
    def of(cls, frame: Frame) -> "Footprint":
        step = max(1, int(COVERAGE_CELL_M / 2 / frame.grid.resolution_m))
        core, valid = (each[::step, ::step] for each in (frame.core, frame.valid))
        seen = valid & (cv2.dilate(core.astype(np.uint8), None) > 0)
        cell_m = frame.grid.resolution_m
        grid = Grid(frame.grid.origin, step * cell_m, (seen.shape[0], seen.shape[1]))
        return cls(
            grid,
            zlib.compress(np.packbits(seen).tobytes(), 1),
            np.count_nonzero(frame.core) * cell_m**2,
            frame.time_s,
        )

    def on(self, grid: Grid) -> np.ndarray:
        bits = np.frombuffer(zlib.decompress(self.packed), np.uint8)
        seen = np.unpackbits(bits, count=math.prod(self.grid.shape)).reshape(self.grid.shape)
        return grid.sample(seen, self.grid, nearest=True) > 0

    def moved(self, by: Pose) -> "Footprint":
        return self._replace(grid=self.grid._replace(origin=by @ self.grid.origin))


def coverage(footprints: Iterable[Footprint]) -> Raster:
    """The number of looks at each cell. 0 is a gap."""
    raster, last = Raster(COVERAGE_CELL_M), None
    for footprint in footprints:
        raster.edit(footprint.grid, partial(_count, footprint, last))
        last = footprint
    return raster


def _count(footprint: Footprint, last: Footprint | None, looks: np.ndarray, grid: Grid) -> None:
    """Neighbouring footprints overlap, so that they leave no gap. That is not a second look."""
    is_new = footprint.on(grid)
    if last:
        is_new &= ~last.on(grid)
    looks += is_new & (looks < np.iinfo(looks.dtype).max)


def density(seen: Raster, boulders: np.ndarray) -> tuple[np.ndarray, Grid]:
    """Boulders, which are (n, 2), per hectare of seabed seen. NaN where too little was."""
    origin, cell_m, shape = seen.grid
    rows, columns = (int(side * cell_m / DENSITY_CELL_M) + 1 for side in shape)
    grid, area_m2 = Grid(origin, DENSITY_CELL_M, (rows, columns)), np.zeros((rows, columns))
    for left, top, tile in seen.tiles():
        down, across = (
            ((at + each + 0.5) * cell_m / DENSITY_CELL_M).astype(int)
            for at, each in zip((top, left), np.nonzero(tile), strict=True)
        )
        np.add.at(area_m2, (down, across), cell_m**2)
    across, down = (grid.to_cells(boulders) + 0.5).T
    count, *_ = np.histogram2d(down, across, (range(rows + 1), range(columns + 1)))
    area_m2[area_m2 < _MIN_SHARE_SEEN * DENSITY_CELL_M**2] = np.nan
    return (1e4 * count / area_m2).astype(np.float32), grid
