"""Frames of any number of lines in one north-up picture: each cell from its best look."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from sonar_core.grid import Grid
from sonar_core.pose import Pose
from sonar_core.writers.geotiff import BLOCK, write_cloud_optimised
from sonar_perception.geohazard.imagery import StoredFrame
from sonar_perception.geohazard.line import Line
from sonar_perception.survey.areas import Placed

Imagery = Callable[[Line], Path]
USUAL_CELL_M = 0.05
_TILE_CELLS = 4 * BLOCK
_BEST_RANGE = 2.0
"""In altitudes. Nearer, range samples are stretched; further, the beam is wide."""
_NO_TURN = 1e-6
_PLAIN_QUALITY = 128
"""Of a cell that was seen from nobody knows where."""
_SWATH_ALTITUDES = 12
"""The width of a swath whose altitude is unknown."""


def around(grids: Sequence[Grid]) -> Grid:
    """North up, with the cells of the finest."""
    corners = np.concatenate([each.corners() for each in grids])
    return Grid.around(corners, Pose(), min(each.resolution_m for each in grids))


def write_mosaic(path: Path, frames: Sequence[Placed], imagery: Imagery, crs: str | None) -> None:
    grid = around([each.grid for each in frames])
    write_cloud_optimised(path, grid, crs, _tiles(grid, frames, imagery))


def painted(grid: Grid, frames: Sequence[Placed], imagery: Imagery) -> np.ndarray:
    """(rows, columns) grey levels. 0 is no data."""
    grey, best = np.zeros((2, *grid.shape), np.uint8)
    for line, frame, placed in frames:
        part, window = grid.window(placed.corners())
        cells = frame.cells if grid.origin.yaw else frame.north_up
        placing = placed.origin @ frame.grid.origin.inverse()
        source = cells.grid._replace(origin=placing @ cells.grid.origin)
        own = _onto(part, cells.grey(imagery(line)), source)
        by_row = np.repeat(quality_by_row(frame), placed.shape[1], axis=1)
        quality = _resampled(by_row, placed, part, cv2.INTER_NEAREST) * (own > 0)
        is_better = quality > best[window]
        np.copyto(grey[window], own, where=is_better)
        np.copyto(best[window], quality, where=is_better)
    return grey


def grid_of(tif: Any) -> Grid:
    """Of an open north-up GeoTIFF."""
    return Grid(Pose(tif.bounds.left, tif.bounds.top), tif.res[0], tif.shape)


def read_mosaics(paths: Sequence[Path], grid: Grid) -> np.ndarray:
    """The part of them on a north-up grid, from their overviews where those will do."""
    import rasterio
    from rasterio.windows import Window

    grey = np.zeros(grid.shape, np.uint8)
    for path in paths:
        with rasterio.open(path, driver="GTiff") as tif:
            whole = grid_of(tif)
            cell_m = whole.resolution_m
            part, window = whole.window(grid.corners())
            step = max(1, int(grid.resolution_m / cell_m))
            shape = math.ceil(part.shape[0] / step), math.ceil(part.shape[1] / step)
            cells = tif.read(1, window=Window.from_slices(*window), out_shape=shape)
        if cells.any():
            part = part._replace(resolution_m=step * cell_m, shape=shape)
            np.maximum(grey, _onto(grid, cells, part), out=grey)
    return grey


def _onto(grid: Grid, grey: np.ndarray, source: Grid) -> np.ndarray:
    """Like cells are only moved, by whole cells. Others are interpolated, away from any black."""
    is_turned = abs(source.origin.yaw - grid.origin.yaw) > _NO_TURN
    if not is_turned and math.isclose(source.resolution_m, grid.resolution_m):
        return grid.sample(grey, source, nearest=True)
    within = grid.sample(cv2.erode(grey, None), source, nearest=True) > 0
    return _resampled(grey, source, grid, cv2.INTER_LINEAR) * within


def _resampled(image: np.ndarray, source: Grid, grid: Grid, method: int) -> np.ndarray:
    return cv2.warpAffine(
        image,
        np.linalg.solve(source.matrix(), grid.matrix())[:2],
        grid.shape[::-1],
        flags=cv2.WARP_INVERSE_MAP | method,
        borderMode=cv2.BORDER_REPLICATE,
    )


def _tiles(
    grid: Grid, frames: Sequence[Placed], imagery: Imagery
) -> Iterator[tuple[int, int, np.ndarray]]:
    touching: dict[tuple[int, ...], list[Placed]] = {}
    for each in frames:
        _, window = grid.window(each.grid.corners())
        for corner in product(*map(_tile_starts, window)):
            touching.setdefault(corner, []).append(each)
    rows, columns = grid.shape
    for top, left in sorted(touching):
        bottom = min(top + _TILE_CELLS, rows)
        right = min(left + _TILE_CELLS, columns)
        tile = grid.part(slice(top, bottom), slice(left, right))
        yield left, top, painted(tile, touching[top, left], imagery)


def _tile_starts(cells: slice) -> range:
    """The first cell of each tile that these touch."""
    return range(cells.start - cells.start % _TILE_CELLS, cells.stop, _TILE_CELLS)


def quality_by_row(frame: StoredFrame) -> np.ndarray:
    """(rows, 1), from 1 to 255."""
    rows = frame.grid.shape[0]
    nadir_row = np.mean(frame.nadir_rows)
    if math.isnan(nadir_row):
        return np.full((rows, 1), _PLAIN_QUALITY, np.uint8)
    altitude = (
        frame.altitude_m / frame.grid.resolution_m
        if frame.altitude_m > 0
        else rows / _SWATH_ALTITUDES
    )
    ground = (np.abs(np.arange(rows) - nadir_row) + 1) / (_BEST_RANGE * altitude)
    return (1 + 254 * np.minimum(ground, ground**-0.5)).astype(np.uint8)[:, None]
