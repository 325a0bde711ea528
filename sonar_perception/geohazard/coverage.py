"""Which seabed was seen, how often, and how many boulders it holds."""

import math
import zlib
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from sonar_core.frame import Frame
from sonar_core.grid import Grid
from sonar_core.pose import Pose
from sonar_core.raster import Raster
from sonar_core.writers.geotiff import write_geotiff

COVERAGE_CELL_M, DENSITY_CELL_M = 0.5, 25.0
_MAX_DENSITY_SIDE = 4000


class Footprint(NamedTuple):
    """A frame's core, small enough to keep for a whole survey."""

    grid: Grid
    packed: bytes
    area_m2: float

    @classmethod
    def of(cls, frame: Frame) -> "Footprint":
        step = max(1, int(COVERAGE_CELL_M / 2 / frame.grid.resolution_m))
        core, valid = (each[::step, ::step] for each in (frame.core, frame.valid))
        seen, cell_m = (
            valid & (cv2.dilate(core.astype(np.uint8), None) > 0),
            frame.grid.resolution_m,
        )
        grid = Grid(frame.grid.origin, step * cell_m, (seen.shape[0], seen.shape[1]))
        return cls(
            grid,
            zlib.compress(np.packbits(seen).tobytes(), 1),
            np.count_nonzero(frame.core) * cell_m**2,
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
    looks += footprint.on(grid) & (looks < 255) & (~last.on(grid) if last else True)


def density(seen: Raster, boulders: Sequence[Pose]) -> tuple[np.ndarray, Grid]:
    """Boulders a hectare of the seabed that was seen. NaN where under a tenth of a cell was."""
    origin, cell_m, shape = seen.grid
    step_m = max(DENSITY_CELL_M, max(shape) * cell_m / _MAX_DENSITY_SIDE)
    rows, columns = (int(side * cell_m / step_m) + 1 for side in shape)
    grid, area_m2, count = Grid(origin, step_m, (rows, columns)), *np.zeros((2, rows, columns))
    for left, top, tile in seen.tiles():
        down, across = (
            ((at + each + 0.5) * cell_m / step_m).astype(int)
            for at, each in zip((top, left), np.nonzero(tile), strict=True)
        )
        np.add.at(area_m2, (down, across), cell_m**2)
    for column, row in grid.to_cells(np.reshape([each[:2] for each in boulders], (-1, 2))).round():
        count[int(np.clip(row, 0, rows - 1)), int(np.clip(column, 0, columns - 1))] += 1
    area_m2[area_m2 < 0.1 * step_m**2] = np.nan
    return (1e4 * count / area_m2).astype(np.float32), grid


def write_density(path: Path, per_hectare: np.ndarray, grid: Grid, crs: str | None) -> None:
    write_geotiff(path, grid, crs, [(0, 0, per_hectare)], "float32", np.nan)
