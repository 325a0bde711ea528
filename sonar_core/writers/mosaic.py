"""A north-up picture of the seabed, built in tiles on disk so that memory stays flat."""

import math
import tempfile
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import cv2
import numpy as np

from sonar_core.amplitude import to_grey
from sonar_core.frame import Frame
from sonar_core.grid import Grid
from sonar_core.pose import Pose
from sonar_core.writers.files import atomic

_TILE = 512


class Mosaic:
    """Cells are the size of the first frame's, or `min_resolution_m`. Grey 0 is no data."""

    def __init__(self, min_resolution_m: float = 0.0) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._offsets: dict[tuple[int, int], int] = {}
        self._resolution_m = min_resolution_m
        self._bounds = np.array([math.inf, math.inf, -math.inf, -math.inf])

    def __bool__(self) -> bool:
        return bool(self._offsets)

    def close(self) -> None:
        self._file.close()

    def add(self, frame: Frame) -> None:
        """Fills cells that are still empty, so the first look at each is kept."""
        if not self._offsets:
            self._resolution_m = max(self._resolution_m, frame.grid.resolution_m)
        grey = to_grey(frame.amplitude, frame.valid)
        whole = frame.valid.astype(np.uint8) * 255
        corners = frame.grid.corners() * (1, -1) / self._resolution_m
        low, high = corners.min(axis=0) // _TILE, corners.max(axis=0) // _TILE
        for key in product(*(range(int(a), int(b) + 1) for a, b in zip(low, high, strict=True))):
            grid = self._grid(key[0] * _TILE, key[1] * _TILE, (_TILE, _TILE))
            seen = grid.sample(whole, frame.grid) > 250
            if not seen.any():
                continue
            tile = self._load(key)
            np.copyto(tile, grid.sample(grey, frame.grid), where=seen & (tile == 0))
            self._file.seek(self._offsets.setdefault(key, len(self._offsets) * _TILE**2))
            self._file.write(tile.tobytes())
            left, top, width, height = cv2.boundingRect(seen.astype(np.uint8))
            left, top = left + key[0] * _TILE, top + key[1] * _TILE
            self._bounds[:2] = np.minimum(self._bounds[:2], (left, top))
            self._bounds[2:] = np.maximum(self._bounds[2:], (left + width, top + height))

    @property
    def grid(self) -> Grid:
        left, top, right, bottom = self._bounds.astype(int).tolist()
        return self._grid(left, top, (bottom - top, right - left))

    def write(self, path: Path, crs: str | None) -> None:
        import rasterio
        from rasterio.windows import Window

        origin, cell_m, (rows, columns) = self.grid
        profile = {
            "driver": "GTiff",
            "width": columns,
            "height": rows,
            "count": 1,
            "dtype": "uint8",
            "nodata": 0,
            "crs": crs,
            "transform": rasterio.Affine(cell_m, 0, origin.x, 0, -cell_m, origin.y),
            "tiled": True,
            "compress": "deflate",
            "zlevel": 1,
            "bigtiff": "if_safer",
        }
        with (
            rasterio.Env(GDAL_CACHEMAX=64),
            atomic(path) as scratch,
            rasterio.open(scratch, "w", **profile) as tif,
        ):
            for left, top, tile in self._cropped_tiles():
                tif.write(tile, 1, window=Window(left, top, *tile.shape[::-1]))

    def preview(self, max_side: int = 1600) -> tuple[np.ndarray, Grid]:
        origin, cell_m, shape = self.grid
        scale = min(1.0, max_side / max(shape))
        image = np.zeros([math.ceil(side * scale) for side in shape], np.uint8)
        for left, top, tile in self._cropped_tiles():
            rows = slice(round(top * scale), round((top + tile.shape[0]) * scale))
            columns = slice(round(left * scale), round((left + tile.shape[1]) * scale))
            if (part := image[rows, columns]).size:
                part[:] = cv2.resize(tile, part.shape[::-1], interpolation=cv2.INTER_AREA)
        return image, Grid(origin, cell_m / scale, (image.shape[0], image.shape[1]))

    def _cropped_tiles(self) -> Iterator[tuple[int, int, np.ndarray]]:
        """Each tile's part within the bounds, and its left and top there."""
        left, top, right, bottom = self._bounds.astype(int).tolist()
        for key in sorted(self._offsets, key=lambda each: each[::-1]):
            x, y = key[0] * _TILE, key[1] * _TILE
            part = self._load(key)[max(top - y, 0) : bottom - y, max(left - x, 0) : right - x]
            yield max(x - left, 0), max(y - top, 0), part

    def _grid(self, left: int, top: int, shape: tuple[int, int]) -> Grid:
        cell_m = self._resolution_m
        return Grid(Pose(left * cell_m, -top * cell_m), cell_m, shape)

    def _load(self, key: tuple[int, int]) -> np.ndarray:
        tile = np.zeros((_TILE, _TILE), np.uint8)
        if key in self._offsets:
            self._file.seek(self._offsets[key])
            self._file.readinto(tile.data)
        return tile
