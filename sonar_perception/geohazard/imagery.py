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

_TYPICAL_LEVEL, _LEVELS_A_NEPER = 160, 40
"""Amplitude is kept in a byte, in steps of 0.2 dB. Level 0 is no data."""
_AMPLITUDES = np.exp((np.arange(256, dtype=np.float32) - _TYPICAL_LEVEL) / _LEVELS_A_NEPER)
_AMPLITUDES[0] = 0
_GREYS = to_grey(_AMPLITUDES[None], _AMPLITUDES[None] > 0)


class StoredFrame(NamedTuple):
    grid: Grid
    time_s: float
    nadir_rows: tuple[float, float]
    """At its first and last column. NaN if unknown, as is the altitude."""
    altitude_m: float
    offset: int
    size: int

    @classmethod
    def write(cls, frame: Frame, file: BinaryIO) -> "StoredFrame":
        logs = cv2.log(np.maximum(frame.amplitude, _AMPLITUDES[1]))
        levels = cv2.convertScaleAbs(logs, alpha=_LEVELS_A_NEPER, beta=_TYPICAL_LEVEL)
        rows, altitudes_m = frame.nadir() or np.full((2, 1), math.nan)
        offset = file.tell()
        size = file.write(zstandard.compress((levels * frame.valid).tobytes(), 1))
        ends = float(rows[0]), float(rows[-1])
        return cls(frame.grid, frame.time_s, ends, float(np.median(altitudes_m)), offset, size)

    def grey(self, path: Path) -> np.ndarray:
        """(rows, columns) uint8 for the eye. 0 is no data."""
        return cv2.LUT(self._levels(path), _GREYS)

    def frame(self, path: Path) -> Frame:
        """With a straight track, which says only where the nadir is."""
        amplitude, track = _AMPLITUDES[self._levels(path)], None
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

    def _levels(self, path: Path) -> np.ndarray:
        with path.open("rb") as file:
            file.seek(self.offset)
            cells = zstandard.decompress(file.read(self.size))
        return np.frombuffer(cells, np.uint8).reshape(self.grid.shape)
