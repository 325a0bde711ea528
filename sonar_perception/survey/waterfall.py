"""A recording's pings as they were heard, water column and all, kept for the reviewer."""

import io
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from sonar_core.ping import Ping, Reading, Side
from sonar_core.writers.files import encode_image
from sonar_perception.geohazard.line import Line
from sonar_perception.survey.anchors import at_ping
from sonar_perception.survey.contact import Sighted

_SAMPLES = 768
_PINGS = 256
"""Of one stored picture: a side's range, and a stretch of its pings."""
_WHITE_PERCENTILE = 99
_GAMMA = 0.6
_LEVEL_MEMORY = 0.8
"""The share of white that each stretch takes over from the one before."""
_SHOWN_PINGS = 320
_ROW = np.dtype([("time_s", float), ("ping", float), ("range_m", float)])


class RawPings(NamedTuple):
    image: np.ndarray
    """(pings, 2 x samples): the first ping at the top, and port on the left."""
    bottom: list[tuple[int, float]]
    """Rows, and how many columns from the middle the tracked seabed is."""
    mark: tuple[float, float]
    """The sighting's column and row."""


class _Strip:
    """One side."""

    def __init__(self, archive: zipfile.ZipFile, side: Side) -> None:
        self._archive = archive
        self._side = side
        self._rows: list[tuple[float, int, float]] = []
        self._waiting: list[np.ndarray] = []
        self._white = 0.0

    def add(self, ping: Ping) -> None:
        samples = np.zeros((1, ping.sample0 + len(ping.samples)), np.float32)
        samples[0, ping.sample0 :] = ping.samples
        self._waiting.append(cv2.resize(samples, (_SAMPLES, 1), interpolation=cv2.INTER_AREA))
        self._rows.append((ping.time_s, ping.number, ping.range_m))
        if len(self._waiting) == _PINGS:
            self._write()

    def close(self) -> None:
        if self._waiting:
            self._write()
        index = io.BytesIO()
        np.save(index, np.array(self._rows, _ROW))
        self._archive.writestr(f"{self._side.name}.npy", index.getvalue())

    def _write(self) -> None:
        echoes = np.nan_to_num(np.concatenate(self._waiting), posinf=0)
        self._waiting = []
        echoes -= min(0.0, float(echoes.min()))  # Samples in dB may be negative.
        white = float(np.percentile(echoes[::4, ::4], _WHITE_PERCENTILE)) or 1.0
        self._white = _LEVEL_MEMORY * (self._white or white) + (1 - _LEVEL_MEMORY) * white
        grey = cv2.convertScaleAbs(cv2.pow(echoes / self._white, _GAMMA), alpha=255)
        number = (len(self._rows) - 1) // _PINGS
        self._archive.writestr(f"{self._side.name}-{number}.jpg", encode_image(grey, ".jpg"))


def write_waterfall(path: Path, readings: Iterable[Reading]) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        strips = {side: _Strip(archive, side) for side in Side}
        for reading in readings:
            if isinstance(reading, Ping) and len(reading.samples) and reading.sample0 >= 0:
                strips[reading.side].add(reading)
        for strip in strips.values():
            strip.close()


def view(path: Path, line: Line, sighted: Sighted) -> RawPings | None:
    """The pings round a sighting. None if they were not kept."""
    ping, time_s = sighted.anchor.ping, sighted.anchor.time_s
    if not path.exists() or (abeam := at_ping(line, ping, time_s)) is None:
        return None
    with zipfile.ZipFile(path) as archive:
        sides = {side: np.load(io.BytesIO(archive.read(f"{side.name}.npy"))) for side in Side}
        heard = np.concatenate([rows[rows["ping"] == ping] for rows in sides.values()])
        if not len(heard):
            return None
        centre = heard[np.abs(heard["time_s"] - time_s).argmin()]
        halves = {side: _half(archive, side, rows, centre) for side, rows in sides.items()}
    port, _ = halves[Side.PORT]
    starboard, _ = halves[Side.STARBOARD]
    image = np.c_[port[:, ::-1], starboard]
    columns_a_m = _SAMPLES / centre["range_m"]
    near = line.track[max(abeam - _SHOWN_PINGS, 0) : abeam + _SHOWN_PINGS]
    altitudes_m = dict(near[["ping", "altitude_m"]].tolist())
    numbers = next(own for _, own in halves.values() if ping in own)
    bottom = [
        (row, round(altitudes_m[number] * columns_a_m, 1))
        for row, number in enumerate(numbers.tolist())
        if np.isfinite(altitudes_m.get(number, np.nan))
    ]
    slant_m = np.hypot(sighted.range_m or 0, np.nan_to_num(altitudes_m[ping]))
    column = _SAMPLES + slant_m * columns_a_m * (-1 if sighted.side == "port" else 1)
    return RawPings(image, bottom, (float(column), _SHOWN_PINGS // 2))


def _half(
    archive: zipfile.ZipFile, side: Side, rows: np.ndarray, centre: np.void
) -> tuple[np.ndarray, np.ndarray]:
    """One side's pings, all at the range scale of the centre's, and their numbers."""
    image = np.zeros((_SHOWN_PINGS, _SAMPLES), np.uint8)
    numbers = np.full(_SHOWN_PINGS, np.nan)
    if not len(rows):
        return image, numbers
    middle = np.lexsort((rows["ping"] != centre["ping"], np.abs(rows["time_s"] - centre["time_s"])))
    wanted = middle[0] - _SHOWN_PINGS // 2 + np.arange(_SHOWN_PINGS)
    shown = (wanted >= 0) & (wanted < len(rows))
    wanted = wanted[shown]
    first = wanted[0] // _PINGS
    last = wanted[-1] // _PINGS
    files = (archive.read(f"{side.name}-{number}.jpg") for number in range(first, last + 1))
    pings = np.concatenate([cv2.imdecode(np.frombuffer(each, np.uint8), 0) for each in files])
    across = np.arange(_SAMPLES) * (centre["range_m"] / rows["range_m"][wanted])[:, None]
    down = np.broadcast_to((wanted - first * _PINGS)[:, None], across.shape)
    image[shown] = cv2.remap(pings, across.astype("f4"), down.astype("f4"), cv2.INTER_LINEAR)
    numbers[shown] = rows["ping"][wanted]
    return image, numbers
