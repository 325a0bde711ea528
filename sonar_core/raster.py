"""A north-up raster, built in tiles on disk so that memory stays flat."""

import math
import tempfile
from collections.abc import Callable, Iterator
from itertools import product

import cv2
import numpy as np

from sonar_core.grid import Grid
from sonar_core.pose import Pose

_TILE_CELLS = 512
_WHOLLY_SEEN = 250
"""Of 255. A cell with less would be darkened by the blank beside it."""


class Raster:
    """uint8 cells, 0 where nothing was painted."""

    def __init__(self, resolution_m: float) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._offsets: dict[tuple[int, ...], int] = {}
        self.resolution_m = resolution_m
        self._bounds = np.array([math.inf, math.inf, -math.inf, -math.inf])

    def __bool__(self) -> bool:
        return bool(self._offsets)

    def close(self) -> None:
        self._file.close()

    def paint(self, source: Grid, image: np.ndarray, seen: np.ndarray) -> None:
        """Fills the `seen` cells that are still empty."""
        whole = seen.astype(np.uint8) * 255

        def fill(cells: np.ndarray, grid: Grid) -> None:
            empty = (cells == 0) & (grid.sample(whole, source) > _WHOLLY_SEEN)
            np.copyto(cells, grid.sample(image, source), where=empty)

        self.edit(source, fill)

    def edit(self, source: Grid, change: Callable[[np.ndarray, Grid], None]) -> None:
        """Has `change` alter the cells under `source` in place, a piece and its grid at a time."""
        corners = source.corners() * (1, -1) / self.resolution_m
        low, high = corners.min(axis=0) // _TILE_CELLS, corners.max(axis=0) // _TILE_CELLS
        columns = range(int(low[0]), int(high[0]) + 1)
        rows = range(int(low[1]), int(high[1]) + 1)
        for key in product(columns, rows):
            whole_tile = self._grid(
                key[0] * _TILE_CELLS, key[1] * _TILE_CELLS, (_TILE_CELLS, _TILE_CELLS)
            )
            grid, window = whole_tile.window(source.corners())
            tile = self._load(key)
            change(tile[window], grid)
            if not tile[window].any():
                continue
            self._file.seek(self._offsets.setdefault(key, len(self._offsets) * _TILE_CELLS**2))
            self._file.write(tile.tobytes())
            left, top, width, height = cv2.boundingRect(tile[window].copy())
            left += key[0] * _TILE_CELLS + window[1].start
            top += key[1] * _TILE_CELLS + window[0].start
            self._bounds[:2] = np.minimum(self._bounds[:2], (left, top))
            self._bounds[2:] = np.maximum(self._bounds[2:], (left + width, top + height))

    @property
    def grid(self) -> Grid:
        left, top, right, bottom = self._bounds.astype(int).tolist()
        return self._grid(left, top, (bottom - top, right - left))

    def preview(self, max_side: int = 1600) -> tuple[np.ndarray, Grid]:
        """One empty cell, if nothing was painted."""
        if not self:
            return np.zeros((1, 1), np.uint8), Grid(Pose(), 1, (1, 1))
        origin, cell_m, shape = self.grid
        scale = min(1.0, max_side / max(shape))
        image = np.zeros([math.ceil(side * scale) for side in shape], np.uint8)
        for left, top, tile in self.tiles():
            rows = slice(round(top * scale), round((top + tile.shape[0]) * scale))
            columns = slice(round(left * scale), round((left + tile.shape[1]) * scale))
            if (part := image[rows, columns]).size:
                part[:] = cv2.resize(tile, part.shape[::-1], interpolation=cv2.INTER_AREA)
        return image, Grid(origin, cell_m / scale, (image.shape[0], image.shape[1]))

    def tiles(self) -> Iterator[tuple[int, int, np.ndarray]]:
        """Each tile's part within the bounds, and its left and top there."""
        left, top, right, bottom = self._bounds.astype(int).tolist()
        for key in sorted(self._offsets, key=lambda each: each[::-1]):
            x, y = key[0] * _TILE_CELLS, key[1] * _TILE_CELLS
            part = self._load(key)[max(top - y, 0) : bottom - y, max(left - x, 0) : right - x]
            yield max(x - left, 0), max(y - top, 0), part

    def _grid(self, left: int, top: int, shape: tuple[int, int]) -> Grid:
        cell_m = self.resolution_m
        return Grid(Pose(left * cell_m, -top * cell_m), cell_m, shape)

    def _load(self, key: tuple[int, ...]) -> np.ndarray:
        tile = np.zeros((_TILE_CELLS, _TILE_CELLS), np.uint8)
        if key in self._offsets:
            self._file.seek(self._offsets[key])
            self._file.readinto(tile.data)
        return tile
