"""The frames of a line, kept on disk for mosaics, close-ups and training."""

import math
from pathlib import Path
from typing import BinaryIO, NamedTuple

import cv2
import numpy as np
import zstandard

from sonar_core.amplitude import to_grey
from sonar_core.frame import Frame, Track
from sonar_core.grid import Grid
from sonar_core.pose import Pose

_TYPICAL_LEVEL, _LEVELS_A_NEPER = 160, 40
"""Amplitude is kept in a byte, in steps of 0.2 dB. Level 0 is no data."""
_AMPLITUDES = np.exp((np.arange(256, dtype=np.float32) - _TYPICAL_LEVEL) / _LEVELS_A_NEPER)
_AMPLITUDES[0] = 0
_GREYS = to_grey(_AMPLITUDES[None], _AMPLITUDES[None] > 0)


class Cells(NamedTuple):
    """A picture in the file."""

    grid: Grid
    offset: int
    size: int
    is_grey: bool
    """For the eye only. Otherwise its levels are those of amplitude."""

    @classmethod
    def write(cls, grid: Grid, levels: np.ndarray, is_grey: bool, file: BinaryIO) -> "Cells":
        return cls(grid, file.tell(), file.write(zstandard.compress(levels.tobytes(), 1)), is_grey)

    def grey(self, path: Path) -> np.ndarray:
        """(rows, columns) uint8. 0 is no data."""
        return self.levels(path) if self.is_grey else cv2.LUT(self.levels(path), _GREYS)

    def levels(self, path: Path) -> np.ndarray:
        with path.open("rb") as file:
            file.seek(self.offset)
            cells = zstandard.decompress(file.read(self.size))
        return np.frombuffer(cells, np.uint8).reshape(self.grid.shape)


class StoredFrame(NamedTuple):
    cells: Cells
    north_up: Cells
    """Straight from the pings, if it has any, so that no cell of a mosaic depends on its frame."""
    time_s: float
    nadir_rows: tuple[float, float]
    """At its first and last column. NaN if unknown, as is the altitude."""
    altitude_m: float

    @classmethod
    def write(cls, frame: Frame, file: BinaryIO) -> "StoredFrame":
        logs = cv2.log(np.maximum(frame.amplitude, _AMPLITUDES[1]))
        levels = cv2.convertScaleAbs(logs, alpha=_LEVELS_A_NEPER, beta=_TYPICAL_LEVEL)
        cells = north_up = Cells.write(frame.grid, levels * frame.valid, False, file)
        if frame.samplings:
            grid = Grid.around(frame.grid.corners(), Pose(), frame.grid.resolution_m)
            amplitude = frame.on(grid)
            seen = ~np.isnan(amplitude)
            north_up = Cells.write(grid, to_grey(cv2.patchNaNs(amplitude, 0), seen), True, file)
        rows, altitudes_m = frame.nadir() or np.full((2, 1), math.nan)
        ends = float(rows[0]), float(rows[-1])
        return cls(cells, north_up, frame.time_s, ends, float(np.median(altitudes_m)))

    @property
    def grid(self) -> Grid:
        return self.cells.grid

    def frame(self, path: Path) -> Frame:
        """With a straight track, which says only where the nadir is."""
        amplitude, track = _AMPLITUDES[self.cells.levels(path)], None
        if not math.isnan(self.nadir_rows[0]):
            x, y = self.grid.to_world(np.c_[(0, self.grid.shape[1]), self.nadir_rows]).T
            zero = np.zeros(2)
            yaw, altitude_m = zero + self.grid.origin.yaw, zero + self.altitude_m
            track = Track(
                time_s=zero,
                ping=zero,
                x=x,
                y=y,
                yaw=yaw,
                depth_m=zero,
                nadir_x=x,
                nadir_y=y,
                altitude_m=altitude_m,
            )
        return Frame(self.grid, amplitude, amplitude > 0, amplitude > 0, track)
