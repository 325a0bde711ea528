"""Georeferenced mosaics, read a window at a time."""

import warnings
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import rasterio
from rasterio.enums import ColorInterp
from rasterio.errors import RasterioError
from rasterio.windows import Window

from sonar_core import geodesy
from sonar_core.amplitude import level, lost_contrast
from sonar_core.config import FrameConfig
from sonar_core.errors import InputError, reading
from sonar_core.frame import Frame
from sonar_core.grid import Grid, Pixels
from sonar_core.pose import Pose, transform
from sonar_core.readers.image import brightness
from sonar_core.readers.source import Source

_TILE, _MARGIN = 1024, 64
_MAX_WHOLE_CELLS = 100_000_000


def is_georeferenced(path: Path) -> bool:
    with reading(path, RasterioError), warnings.catch_warnings(action="ignore"), _open(path) as tif:
        return not tif.transform.is_identity


def _open(path: Path) -> Any:
    return rasterio.open(path, driver="GTiff")


class GeoTiff(Source):
    positioned = True
    pixels: Pixels

    def __init__(self, path: Path, config: FrameConfig, crs: str = "") -> None:
        self.path, self._decibels = path, config.decibels
        with _open(path) as tif:
            matrix = np.reshape(tif.transform, (3, 3)) @ [[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]]
            rows, columns = tif.shape
            self.crs = tif.crs.to_string() if tif.crs else (crs and geodesy.metric_crs(crs)) or None
        corners = np.array([(0, 0), (columns, 0), (0, rows), (columns, rows)]) - 0.5
        centre = transform(matrix, corners).mean(axis=0)
        if self.crs and not geodesy.is_true_to_scale(self.crs, *centre):
            matrix, self.crs = _in_metres(matrix, corners, self.crs)
        self.pixels = Pixels(matrix, (rows, columns))

        # Square cells along the file's rows: its own pixels, when those are square and north up.
        cell_m = float(np.hypot(*matrix[:2, :2]).min())
        axes = Pose(yaw=float(np.arctan2(matrix[1, 0], matrix[0, 0])))
        extent = axes.inverse().apply(transform(matrix, corners))
        width, height = np.maximum(np.round(np.ptp(extent, axis=0) / cell_m), 1).astype(int)
        origin = axes @ Pose(extent[:, 0].min(), extent[:, 1].max())
        self._grid = Grid(origin, cell_m, (int(height), int(width)))

    def frames(self) -> Iterator[Frame]:
        (rows, columns), cell_m = self._grid.shape, self._grid.resolution_m
        tiles = list(product(range(0, rows, _TILE), range(0, columns, _TILE)))
        with reading(self.path, RasterioError), _open(self.path) as tif:
            for done, (top, left) in enumerate(tiles, 1):
                self.progress = done / len(tiles)
                corner = Pose((left - _MARGIN) * cell_m, (_MARGIN - top) * cell_m)
                height, width = min(_TILE, rows - top), min(_TILE, columns - left)
                shape = (height + 2 * _MARGIN, width + 2 * _MARGIN)
                frame = self._read(tif, Grid(self._grid.origin @ corner, cell_m, shape), _MARGIN)
                if frame.core.any():
                    yield frame

    def whole(self) -> Frame:
        with reading(self.path, RasterioError), _open(self.path) as tif:
            if np.prod(self._grid.shape) > _MAX_WHOLE_CELLS:
                raise InputError(f"over {_MAX_WHOLE_CELLS:,} pixels: too large for one pass")
            return self._read(tif, self._grid, 0)

    def _read(self, tif: Any, grid: Grid, margin: int) -> Frame:
        to_pixels = np.linalg.inv(self.pixels.matrix)
        reach = transform(to_pixels, grid.corners()) + 0.5
        size = self.pixels.shape[::-1]
        low = np.clip(np.floor(reach.min(axis=0)), 0, np.subtract(size, 1)).astype(int)
        high = np.clip(np.ceil(reach.max(axis=0)), low + 1, size).astype(int)
        window = Window(*low, *(high - low))
        if tif.colorinterp[0] == ColorInterp.palette:
            palette = np.array(list(tif.colormap(1).values()), np.uint8)
            values = palette[tif.read(1, window=window), :3]
        elif tif.colorinterp[0] == ColorInterp.red:
            values = np.moveaxis(tif.read([1, 2, 3], window=window), 0, -1)
        else:
            values = tif.read(1, window=window)
        amplitude = brightness(values, tif.nodata, self._decibels)
        seen = np.isfinite(amplitude) & (tif.dataset_mask(window=window) > 0)

        amplitude = level(amplitude, seen)
        if values.dtype == np.uint8 and margin and not self._decibels:
            amplitude = cv2.pow(amplitude, lost_contrast(amplitude, seen))

        warp = (to_pixels @ grid.matrix())[:2] - np.c_[np.zeros((2, 2)), low]
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        total, weight = (
            cv2.warpAffine(each, warp, grid.shape[::-1], flags=flags)
            for each in (amplitude, seen.astype(np.float32))
        )
        valid, core = weight > 0.5, np.zeros(grid.shape, bool)
        core[margin : grid.shape[0] - margin, margin : grid.shape[1] - margin] = True
        return Frame(grid, total * valid / np.maximum(weight, 0.5), valid, valid & core)

    def describe(self) -> dict[str, str]:
        rows, columns = self.pixels.shape
        return {"size": f"{columns} x {rows} pixels", "pixel": f"{self._grid.resolution_m:.3g} m"}


def _in_metres(matrix: np.ndarray, corners: np.ndarray, crs: str) -> tuple[np.ndarray, str]:
    """For degrees, feet or Web Mercator: a local CRS in which the pixels lie on straight lines."""
    places = transform(matrix, corners)
    lon, lat = geodesy.reproject(places.mean(axis=0), crs, geodesy.WGS84)
    local = f"+proj=eqc +lat_ts={lat:.6f} +lat_0={lat:.6f} +lon_0={lon:.6f} +datum=WGS84"
    fit, *_ = np.linalg.lstsq(
        np.c_[corners, np.ones(4)], geodesy.reproject(places, crs, local), rcond=None
    )
    return np.r_[fit.T, [[0, 0, 1]]], local
