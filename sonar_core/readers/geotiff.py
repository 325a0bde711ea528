"""Georeferenced mosaics, read a window at a time."""

import warnings
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pyproj
import rasterio
from rasterio.enums import ColorInterp
from rasterio.errors import RasterioError
from rasterio.windows import Window

from sonar_core import geodesy
from sonar_core.config import FrameConfig, RecordingConfig
from sonar_core.errors import InputError, reading
from sonar_core.frame import Frame
from sonar_core.grid import Grid, Pixels
from sonar_core.pose import Pose, transform
from sonar_core.readers.image import BORDER_ROWS, brightness
from sonar_core.readers.source import NO_SEABED, Source
from sonar_core.readers.waterfall import open_waterfall
from sonar_core.tiling import tiles
from sonar_core.tone import Tone

_TILE_CELLS = 1024
_MARGIN_CELLS = 64
_MAX_WHOLE_CELLS = 100_000_000
_EXCERPTS = 24
_EXCERPT_SIDE = 256
_MIN_PIXEL_M = 5e-4
"""Finer than any sonar. As many degrees are 55 m, which is coarser than any."""


def open_tiff(path: Path, config: FrameConfig, recording: RecordingConfig) -> Source:
    with reading(path, RasterioError), warnings.catch_warnings(action="ignore"), _open(path) as tif:
        is_plain = tif.transform.is_identity
    return open_waterfall(path, config) if is_plain else GeoTiff(path, config, recording.crs)


def _open(path: Path) -> Any:
    return rasterio.open(path, driver="GTiff")


class GeoTiff(Source):
    """One tone and one level serve the whole mosaic, so its tiles leave no seams."""

    positioned = True
    pixels: Pixels

    def __init__(self, path: Path, config: FrameConfig, crs: str = "") -> None:
        self.path = path
        self._decibels = config.decibels
        self._tone = Tone()
        self._level = 0.0
        self._assumed: list[str] = []
        with _open(path) as tif:
            matrix = np.reshape(tif.transform, (3, 3)) @ [[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]]
            rows, columns = tif.shape
            own_crs = tif.crs.to_string() if tif.crs else ""
        corners = np.array([(0, 0), (columns, 0), (0, rows), (columns, rows)]) - 0.5
        matrix = self._place(matrix, corners, own_crs, crs)
        self.pixels = Pixels(matrix, (rows, columns))

        # Square cells along the file's rows: its own pixels, when those are square and north up.
        cell_m = float(np.hypot(*matrix[:2, :2]).min())
        if not cell_m >= _MIN_PIXEL_M:
            raise InputError(
                f"its pixels would be {cell_m:.2g} m: if its positions are degrees, and it names"
                " no CRS, give --crs EPSG:4326"
            )
        axes = Pose(yaw=float(np.arctan2(matrix[1, 0], matrix[0, 0])))
        extent = axes.inverse().apply(transform(matrix, corners))
        width, height = np.maximum(np.round(np.ptp(extent, axis=0) / cell_m), 1).astype(int)
        origin = axes @ Pose(extent[:, 0].min(), extent[:, 1].max())
        self._grid = Grid(origin, cell_m, (int(height), int(width)))

    @property
    def notes(self) -> list[str]:
        return self._assumed + self._tone.notes

    def frames(self) -> Iterator[Frame]:
        parts = tiles(self._grid.shape, _TILE_CELLS, _MARGIN_CELLS)
        with reading(self.path, RasterioError), _open(self.path) as tif:
            self._measure(tif)
            for done, (rows, columns) in enumerate(parts, 1):
                self.progress = done / len(parts)
                grid = self._grid.part(rows.whole, columns.whole)
                frame = self._frame(tif, grid, (rows.inner, columns.inner))
                if frame.core.any():
                    yield frame

    def whole(self) -> Frame:
        with reading(self.path, RasterioError), _open(self.path) as tif:
            if np.prod(self._grid.shape) > _MAX_WHOLE_CELLS:
                raise InputError(f"over {_MAX_WHOLE_CELLS:,} pixels: too large for one pass")
            self._measure(tif)
            return self._frame(tif, self._grid, np.s_[:, :])

    def describe(self) -> dict[str, str]:
        rows, columns = self.pixels.shape
        return {"size": f"{columns} x {rows} pixels", "pixel": f"{self._grid.resolution_m:.3g} m"}

    def _place(self, matrix: np.ndarray, corners: np.ndarray, own: str, given: str) -> np.ndarray:
        """Sets the CRS, and gives the matrix from pixels to its metres."""
        is_site_grid = bool(own) and geodesy.known_crs(own).geodetic_crs is None
        if own and not is_site_grid:
            crs = own
        elif given:
            crs = geodesy.known_crs(given).to_string()
        elif not own:
            return matrix
        else:
            self._assumed.append("It is on a local site grid, so it has no latitude or longitude.")
            metres = pyproj.CRS(own).axis_info[0].unit_conversion_factor
            return np.diag([metres, metres, 1]) @ matrix
        centre = transform(matrix, corners).mean(axis=0)
        lon, lat = geodesy.reproject(centre, crs, geodesy.WGS84)
        if not (abs(lat) <= 90 and abs(lon) <= 360):
            raise InputError(f"its positions are not on the globe in {crs}")
        self.crs = crs
        if not geodesy.is_true_to_scale(crs, *centre):
            matrix, self.crs = _in_metres(matrix, corners, crs)
        return matrix

    def _measure(self, tif: Any) -> None:
        """Finds the tone and the typical level, from excerpts all over the mosaic."""
        parts = tiles(self.pixels.shape, _EXCERPT_SIDE, 0)
        order = np.random.default_rng(0).permutation(len(parts))
        shuffled = (parts[index] for index in order)
        read = (self._recorded(tif, rows.core, columns.core) for rows, columns in shuffled)
        varied = (
            each for each in read if np.nanmax(each, initial=0) > np.nanmin(each, initial=np.inf)
        )
        if not (excerpts := list(islice(varied, _EXCERPTS))):
            raise InputError(NO_SEABED)
        tone = Tone() if self._decibels else Tone.of(excerpts)
        linear = [tone.linear(each) for each in excerpts]
        self._level = float(np.median(np.concatenate([each[each > 0] for each in linear])))
        if tif.dtypes[0] == "uint8" and not self._decibels:
            tone = tone.with_contrast([each / self._level for each in linear])
        self._tone = tone

    def _recorded(self, tif: Any, rows: slice, columns: slice) -> np.ndarray:
        """NaN without data. The pixels round the window show whether black in it is a border."""
        height, width = self.pixels.shape
        top, left = max(rows.start - BORDER_ROWS, 0), max(columns.start - BORDER_ROWS, 0)
        bottom, right = min(rows.stop + BORDER_ROWS, height), min(columns.stop + BORDER_ROWS, width)
        window = Window(left, top, right - left, bottom - top)
        if tif.colorinterp[0] == ColorInterp.palette:
            palette = np.array(list(tif.colormap(1).values()), np.uint8)
            values = palette[tif.read(1, window=window), :3]
        elif tif.colorinterp[0] == ColorInterp.red:
            values = np.moveaxis(tif.read([1, 2, 3], window=window), 0, -1)
        else:
            values = tif.read(1, window=window)
        amplitude = brightness(values, tif.nodata, self._decibels)
        amplitude[tif.dataset_mask(window=window) == 0] = np.nan
        return amplitude[
            rows.start - top : rows.stop - top, columns.start - left : columns.stop - left
        ]

    def _frame(self, tif: Any, grid: Grid, inner: tuple[slice, slice]) -> Frame:
        to_pixels = np.linalg.inv(self.pixels.matrix)
        reach = transform(to_pixels, grid.corners()) + 0.5
        size = self.pixels.shape[::-1]
        low = np.clip(np.floor(reach.min(axis=0)), 0, np.subtract(size, 1)).astype(int)
        high = np.clip(np.ceil(reach.max(axis=0)), low + 1, size).astype(int)
        recorded = self._recorded(tif, slice(low[1], high[1]), slice(low[0], high[0]))
        amplitude = self._tone.expanded(self._tone.linear(recorded) / np.float32(self._level))

        warp = (to_pixels @ grid.matrix())[:2] - np.c_[np.zeros((2, 2)), low]
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        total, weight = (
            cv2.warpAffine(each, warp, grid.shape[::-1], flags=flags)
            for each in (np.nan_to_num(amplitude), (~np.isnan(amplitude)).astype(np.float32))
        )
        valid = weight > 0.5
        core = np.zeros(grid.shape, bool)
        core[inner] = True
        return Frame(grid, total * valid / np.maximum(weight, 0.5), valid, valid & core)


def _in_metres(matrix: np.ndarray, corners: np.ndarray, crs: str) -> tuple[np.ndarray, str]:
    """For degrees, feet or Web Mercator: a local CRS in which the pixels lie on straight lines."""
    places = transform(matrix, corners)
    lon, lat = geodesy.reproject(places.mean(axis=0), crs, geodesy.WGS84)
    local = f"+proj=eqc +lat_ts={lat:.6f} +lat_0={lat:.6f} +lon_0={lon:.6f} +datum=WGS84"
    fit, *_ = np.linalg.lstsq(
        np.c_[corners, np.ones(4)], geodesy.reproject(places, crs, local), rcond=None
    )
    return np.r_[fit.T, [[0, 0, 1]]], local
