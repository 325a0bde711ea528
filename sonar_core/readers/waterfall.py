"""Images without navigation: a straight run along +x from ping 0, with +y to port."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from sonar_core.amplitude import level, lost_contrast
from sonar_core.aspect import amplitude_from_colour
from sonar_core.config import FrameConfig
from sonar_core.errors import InputError
from sonar_core.filters import masked_resize
from sonar_core.frame import LAYERS, Frame, Track
from sonar_core.grid import Grid, Pixels
from sonar_core.pose import Pose
from sonar_core.readers.folder import SIDECAR_SUFFIXES
from sonar_core.readers.image import brightness, is_false_colour, read_image
from sonar_core.readers.sidecar import Sidecar, read_sidecar
from sonar_core.readers.source import Source
from sonar_core.sidescan.gain import MEMORY_M, ColumnGain

_Gain = Callable[[np.ndarray, range], tuple[np.ndarray, float | None]]
"""Levels some pings, and may give the power that restores an 8-bit picture's contrast."""
_STRETCH_CELLS, _STEADY_PINGS = 384, 6000
_MAX_PINGS = 2048
"""In a frame, however fine the picture is."""


def open_waterfall(path: Path, config: FrameConfig) -> "Waterfall":
    if path.suffix.lower() in SIDECAR_SUFFIXES:
        sidecar = read_sidecar(path)
    elif config.resolution:
        sidecar = Sidecar(path.name, config.resolution, config.resolution)
    else:
        raise InputError("has no scale: give --resolution in metres a pixel, or pass its sidecar")
    layers = {
        name: _read_layer(path.parent / file) for name in LAYERS if (file := getattr(sidecar, name))
    }
    return Waterfall(path, read_image(path.parent / sidecar.image), sidecar, config, layers)


def _read_layer(path: Path) -> np.ndarray:
    layer = read_image(path)
    if layer.ndim != 2:
        raise InputError(f"{path} is a colour picture, not values in metres")
    return layer.astype(np.float32)


class Waterfall(Source):
    pixels: Pixels

    def __init__(
        self,
        path: Path,
        image: np.ndarray,
        sidecar: Sidecar,
        config: FrameConfig,
        layers: dict[str, np.ndarray] | None = None,
    ) -> None:
        self.path, self._image, self._sidecar, self._config = path, image, sidecar, config
        self._layers = layers or {}
        pings, columns = image.shape[:2]
        along_m, across_m = sidecar.along_m, sidecar.across_m
        self._has_nadir = sidecar.nadir_column is not None or sidecar.altitude_m is not None
        nadir = (columns - 1) / 2 if sidecar.nadir_column is None else sidecar.nadir_column
        matrix = np.array([[0, along_m, 0], [-across_m, 0, nadir * across_m], [0, 0, 1]])
        self.pixels = Pixels(matrix, (pings, columns))
        self._port_edge_m = (nadir + 0.5) * across_m
        self._resolution_m = max(min(across_m, along_m), max(across_m, along_m) / 8)
        self._rows = max(1, round(columns * across_m / self._resolution_m))

    def frames(self) -> Iterator[Frame]:
        return self._frames(
            self._config.frame_length_m,
            self._config.margin_m(self._resolution_m),
            self._running_gain(),
        )

    def stretches(self) -> Iterator[Frame]:
        length_m = max(self._config.frame_length_m, _STRETCH_CELLS * self._resolution_m)
        return self._frames(
            length_m,
            max(1.5, _STRETCH_CELLS / 8 * self._resolution_m),
            self._running_gain() if self._has_nadir else self._steady_gain(),
        )

    def _frames(self, length_m: float, margin_m: float, gain: _Gain) -> Iterator[Frame]:
        pings, along_m = len(self._image), self._sidecar.along_m
        step = min(max(1, round(length_m / along_m)), _MAX_PINGS)
        margin = min(round(margin_m / along_m), _MAX_PINGS // 8)
        for start in range(0, pings, step):
            core = range(start, min(start + step, pings))
            first, last = max(start - margin, 0), min(core.stop + margin, pings)
            self.progress = core.stop / pings
            yield self._frame(*gain(self._amplitude(self._image[first:last]), core), first, core)

    def _amplitude(self, pixels: np.ndarray) -> np.ndarray:
        return brightness(pixels, self._sidecar.nodata, self._config.decibels)

    def _column_gain(self) -> ColumnGain:
        """Without a nadir this may be any crop, where only a broad trend is the sonar's doing."""
        return ColumnGain(1.0 if self._has_nadir else self._image.shape[1] / 20)

    def _running_gain(self) -> _Gain:
        gain = self._column_gain()
        return lambda rows, core: (
            rows * gain.update(rows, len(core) * self._sidecar.along_m),
            None,
        )

    def _steady_gain(self) -> _Gain:
        """One for thousands of pings, so that a long outcrop is not taken for the sonar's doing."""
        blocks = np.array_split(self._image, max(1, round(len(self._image) / _STEADY_PINGS)))

        @lru_cache(1)
        def of_block(index: int) -> tuple[np.ndarray, float]:
            sample = self._amplitude(blocks[index][:: 1 + len(blocks[index]) // 512])
            gain = self._column_gain().update(sample, MEMORY_M)
            return gain, lost_contrast(np.nan_to_num(sample * gain), np.isfinite(sample * gain))

        def apply(rows: np.ndarray, core: range) -> tuple[np.ndarray, float]:
            gain, power = of_block(core.start * len(blocks) // len(self._image))
            return rows * gain, power

        return apply

    def _frame(self, rows: np.ndarray, power: float | None, first: int, core: range) -> Frame:
        along_m, cell_m = self._sidecar.along_m, self._resolution_m
        shape = (self._rows, max(1, round(len(rows) * along_m / cell_m)))
        rows = np.ascontiguousarray(rows.T)
        amplitude, valid = masked_resize(rows, np.isfinite(rows), shape)
        if self._image.dtype == np.uint8 and not self._config.decibels:
            amplitude = cv2.pow(amplitude, power or lost_contrast(amplitude, valid))
        # Rounding to whole cells stretches the picture a little, so it is centred.
        middle_y = self._port_edge_m - len(rows) * self._sidecar.across_m / 2
        centre = Pose((first + (rows.shape[1] - 1) / 2) * along_m, middle_y)
        ping = first + (np.arange(shape[1]) + 0.5) * rows.shape[1] / shape[1]
        owned = valid & (ping >= core.start) & (ping < core.stop)
        layers = {
            name: self._rows_of(layer, first, first + rows.shape[1]).T
            for name, layer in self._layers.items()
        }
        grid = Grid.centred(centre, cell_m, shape)
        return Frame(grid, amplitude, valid, owned, self._track(core), layers)

    def _rows_of(self, layer: np.ndarray, first: int, last: int) -> np.ndarray:
        return layer[((np.arange(first, last) + 0.5) * len(layer) / len(self._image)).astype(int)]

    def _track(self, core: range) -> Track:
        ping = np.array(core, float)
        x, zero, unknown = ping * self._sidecar.along_m, 0 * ping, np.nan * ping
        nadir = (x, zero) if self._has_nadir else (unknown, unknown)
        altitude_m = zero + (self._sidecar.altitude_m or np.nan)
        return Track(zero, ping, x, zero, zero, unknown, *nadir, altitude_m)

    def whole(self) -> Frame:
        """As a view from above, on the image's own pixels."""
        image, sidecar = self._image, self._sidecar
        if sidecar.along_m != sidecar.across_m:
            raise InputError(f"{self.path}: a pass needs square pixels: along_m equal to across_m")
        amplitude = brightness(image, sidecar.nodata, self._config.decibels)
        valid, layers = np.isfinite(amplitude), {}
        if image.ndim == 3 and not is_false_colour(image):
            layers["colour"] = np.ascontiguousarray(image[..., :3])
            amplitude = amplitude_from_colour(layers["colour"])
        return Frame(self._from_above(), level(amplitude, valid), valid, valid, layers=layers)

    def pixels_under(self, frame: Frame) -> Pixels:
        return (
            self.pixels if frame.track else Pixels(self._from_above().matrix(), self.pixels.shape)
        )

    def _from_above(self) -> Grid:
        return Grid.centred(Pose(), self._sidecar.across_m, self.pixels.shape)

    def describe(self) -> dict[str, str]:
        pings, columns = self._image.shape[:2]
        return {
            "size": f"{columns} x {pings} pixels",
            "swath": f"{columns * self._sidecar.across_m:.1f} m",
            "track": f"{pings * self._sidecar.along_m:.1f} m",
        }
