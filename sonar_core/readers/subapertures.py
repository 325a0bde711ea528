"""Circular-SAS sub-aperture stacks in .npz files."""

import math
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import numpy as np

from sonar_core import geodesy
from sonar_core.aspect import colour_by_aspect
from sonar_core.config import FrameConfig
from sonar_core.errors import InputError, reading
from sonar_core.frame import Frame
from sonar_core.grid import Grid, Pixels
from sonar_core.pose import Pose
from sonar_core.readers.source import Source

MAX_SIDE = 10_000
_FAILURES = (zipfile.BadZipFile, zlib.error, ValueError, TypeError, EOFError)


def open_stack(path: Path, config: FrameConfig, *_: object) -> "SubapertureStack":
    return SubapertureStack(path, config.resolution)


class SubapertureStack(Source):
    def __init__(self, path: Path, resolution_m: float = 0.0) -> None:
        self.path = path
        if not zipfile.is_zipfile(path):
            raise InputError("not an .npz file, or a cut-off one")
        with reading(path, *_FAILURES), np.load(path, allow_pickle=False) as stack:
            needed = ["subapertures", "aspect_deg"]
            if not resolution_m:
                needed.append("resolution_m")
            if missing := [name for name in needed if name not in stack.files]:
                raise InputError(f"has no {' or '.join(missing)}")
            self._aspect_deg = stack["aspect_deg"].astype(float).ravel()
            resolution_m = resolution_m or float(stack["resolution_m"].item())
            self.positioned = "position" in stack.files
            x, y = stack["position"].astype(float).ravel()[:2] if self.positioned else (0.0, 0.0)
            yaw = -math.radians(stack["heading_deg"].item()) if "heading_deg" in stack.files else 0
            if self.positioned and "crs" in stack.files:
                self.crs = geodesy.metric_crs(str(stack["crs"]))
            with stack.zip.open("subapertures.npy") as file:
                shape = _read_header(file)[0]
        if len(shape) != 3 or shape[0] != len(self._aspect_deg) or min(shape) < 1:
            raise InputError(f"subapertures is {shape}, not an image for each value of aspect_deg")
        if max(shape[1:]) > MAX_SIDE:
            raise InputError(f"sub-apertures are over {MAX_SIDE} pixels a side")
        is_finite = np.isfinite([*self._aspect_deg, resolution_m, x, y, yaw]).all()
        if not (resolution_m > 0 and is_finite):
            raise InputError("resolution_m must be positive, and angles and positions finite")
        self._grid = Grid.centred(Pose(float(x), float(y), yaw), resolution_m, shape[1:])
        self.pixels = Pixels(self._grid.matrix(), self._grid.shape)

    def whole(self) -> Frame:
        with reading(self.path, *_FAILURES):
            return colour_by_aspect(self._subapertures(), self._aspect_deg, self._grid)

    def frames(self) -> Iterator[Frame]:
        yield self.whole()

    def _subapertures(self) -> Iterator[np.ndarray]:
        with zipfile.ZipFile(self.path) as archive, archive.open("subapertures.npy") as file:
            shape, interleaved, kind = _read_header(file)
            if interleaved:  # In Fortran order no sub-aperture is stored in one piece.
                yield from np.frombuffer(file.read(), kind).reshape(shape, order="F")
                return
            for done in range(shape[0]):
                self.progress = done / shape[0]
                data = file.read(shape[1] * shape[2] * kind.itemsize)
                yield np.frombuffer(data, kind).reshape(shape[1:])

    def describe(self) -> dict[str, str]:
        rows, columns = self._grid.shape
        return {
            "sub-apertures": str(len(self._aspect_deg)),
            "size": f"{columns} x {rows} pixels",
            "pixel": f"{self._grid.resolution_m:.3g} m",
        }


def _read_header(file: IO[bytes]) -> tuple:
    if np.lib.format.read_magic(file) == (1, 0):
        return np.lib.format.read_array_header_1_0(file)
    return np.lib.format.read_array_header_2_0(file)
