"""What a sonar's own log files share: pings that each carry their navigation, in packets."""

import logging
import math
import mmap
import zlib
from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sonar_core import geodesy
from sonar_core.config import FrameConfig, RecordingConfig
from sonar_core.errors import InputError, reading
from sonar_core.ping import (
    MAX_RANGE_M,
    MAX_SAMPLES,
    SOUND_SPEED,
    Altitude,
    Odometry,
    Ping,
    Reading,
    Side,
)
from sonar_core.readers.recording import Recording
from sonar_core.sidescan import log_track
from sonar_core.sidescan.log_track import Navigation, Towing
from sonar_core.timeline import Repair

FIRST_PINGS = 200
"""These show what a file's header does not say."""
_BLOCK_PINGS = 2000
_CONTEXT_PINGS = 500
"""Navigation is smoothed over blocks of pings, with others at each end for context."""
_RESET_S = 0.5
"""A log is in the order of its pings, so even a small lasting step back is the clock's."""
_FREQUENCY_ERROR = 0.25
"""The share by which a frequency that is asked for may differ from the file's."""
_STOPPED_PACKETS = 8
"""After this many in a row at another frequency, the chosen one has stopped."""
_START_BYTES = 16
"""These hold a packet's length, in any format."""


class Echo(NamedTuple):
    """One side of a ping, near to far, as in `Ping`."""

    samples: np.ndarray
    step_m: float
    sample0: int

    @classmethod
    def of(cls, samples: np.ndarray, step_m: float, start_m: float) -> "Echo":
        range_m = start_m + len(samples) * step_m
        if not (step_m > 0 and start_m >= 0 and range_m <= MAX_RANGE_M):
            raise ValueError("no range")
        if not (len(samples) >= 2 and range_m / step_m <= MAX_SAMPLES + 0.5):
            raise ValueError("no samples")
        # A bag holds the rate as float32: rounded here, its replay gives the same frames.
        rate = float(np.float32(SOUND_SPEED / (2 * step_m)))
        return cls(samples, SOUND_SPEED / (2 * rate), round(start_m / step_m))


class LoggedPing(NamedTuple):
    """Both sides of a ping, with the navigation that the file gives it."""

    navigation: Navigation
    echoes: dict[Side, Echo]
    number: int = 0


class Log(Recording):
    """A subclass says what the file recorded. Here times are repaired and the track smoothed."""

    def __init__(self, path: Path, config: FrameConfig, recording: RecordingConfig) -> None:
        super().__init__(path, config, recording)
        self._in_degrees = False
        self._latency_s = 0.0
        self._sides = len(Side)
        self._towing = Towing()
        self._damaged = 0

    @abstractmethod
    def _logged_pings(self) -> Iterator[LoggedPing | None]:
        """A ping on other channels only has no echoes. None is a ping that cannot be read."""

    @property
    def notes(self) -> list[str]:
        towing = [self._towing.note] if self._towing.note else []
        return towing + super().notes

    def _find_crs(self) -> None:
        places = ((each.navigation.x, each.navigation.y) for each in self._logged_pings() if each)
        first = list(islice((place for place in places if np.isfinite(place).all()), FIRST_PINGS))
        self.positioned = bool(first)
        if first and self.recording.crs:
            self.crs = geodesy.metric_crs(self.recording.crs)
        if first and self._in_degrees:
            lon, lat = sorted(first)[len(first) // 2]
            if abs(lat) > 90 or abs(lon) > 360:
                raise InputError("says that its positions are degrees, but they are not")
            self.crs = self.crs or geodesy.utm_crs(lon, lat)

    def _packets(
        self, start: int, marker: bytes, length_of: Callable[[bytes], int]
    ) -> Iterator[bytes]:
        """`length_of` gives a packet's length from its first bytes, or 0 if that makes no sense.

        After damage, the next packet is found by the `marker` that each starts with.
        """
        self._damaged = 0
        size = self.path.stat().st_size
        with self.path.open("rb") as file:
            offset = start
            is_lost = False
            while 0 <= offset < size:
                file.seek(offset)
                first = file.read(_START_BYTES).ljust(_START_BYTES, b"\0")
                length = length_of(first) if first.startswith(marker) else 0
                if 0 < length <= size - offset:
                    self.progress = offset / size
                    is_lost = False
                    file.seek(offset)
                    yield file.read(length)
                    offset += length
                    continue
                self._damaged += not is_lost
                with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as whole:
                    offset = whole.find(marker, offset + 1)
                    is_lost = True

    def _all_readings(self, dropped: Counter[str]) -> Iterator[Reading]:
        with reading(self.path):
            pings = self._in_order(dropped)
            window = list(islice(pings, _BLOCK_PINGS + _CONTEXT_PINGS))
            lead = 0
            run_m = 0.0
            while len(window) > lead:
                track = self._track(window, lead, run_m)
                end = lead + _BLOCK_PINGS
                run_m = track[min(end, len(track) - 1), 1]
                for logged, row in zip(window[lead:end], track[lead:], strict=False):
                    yield from _readings(logged, Odometry(*row.tolist()))
                window = window[end - _CONTEXT_PINGS :] + list(islice(pings, _BLOCK_PINGS))
                lead = _CONTEXT_PINGS
        if self._damaged:
            logging.getLogger(__name__).warning(
                "%s: damaged or cut off in %d place(s); kept the whole pings",
                self.path,
                self._damaged,
            )

    def _track(self, window: list[LoggedPing], lead: int, run_m: float) -> np.ndarray:
        recorded = Navigation(*np.array([each.navigation for each in window]).T)
        if len(window) < 2:
            return np.array([[window[0].navigation.time_s, *[math.nan] * 6]])
        if not self.positioned:
            return log_track.straight_run(recorded, lead, run_m)
        track, towing = log_track.placed_track(
            recorded, self.crs, self._in_degrees, self._latency_s
        )
        self._towing = max(self._towing, towing)
        self.position_sigma_m = self._towing.sigma_m
        return track

    def _in_order(self, dropped: Counter[str]) -> Iterator[LoggedPing]:
        misplaced, resets = Counter[str](), list[float]()
        repair = Repair[LoggedPing]("ping", misplaced, resets, _RESET_S)
        for logged in self._heard(dropped):
            echoes = (zlib.crc32(each.samples.tobytes()) for each in logged.echoes.values())
            content = np.array(logged.navigation).tobytes(), *echoes
            yield from _restamped(repair.add(logged.navigation.time_s, logged, content))
            while misplaced:
                cause, count = misplaced.popitem()
                dropped[cause] += count * len(logged.echoes)
        yield from _restamped(repair.flush())
        dropped.update({cause: count * self._sides for cause, count in misplaced.items()})
        note = "The clock was set back. Times after that run on from the clock before it."
        if resets and note not in self._assumed:
            self._assumed.append(note)

    def _heard(self, dropped: Counter[str]) -> Iterator[LoggedPing]:
        """Frequencies may take turns in packets, so only a long run of another is a loss."""
        number = others_in_a_row = 0
        for logged in self._logged_pings():
            if logged is None:
                dropped["ping: damaged"] += self._sides
                continue
            others_in_a_row = 0 if logged.echoes else others_in_a_row + 1
            if logged.echoes:
                yield logged._replace(number=number)
            elif others_in_a_row >= _STOPPED_PACKETS:
                lost = _STOPPED_PACKETS if others_in_a_row == _STOPPED_PACKETS else 1
                dropped["ping: only at another frequency"] += lost * self._sides
            number += 1


def choose_frequency(frequencies_khz: dict[int, float], wanted: str) -> int:
    """The key of the wanted one. They come from low to high, and are 0 where unknown."""
    keys = list(frequencies_khz)
    wanted = str(wanted).strip().lower()
    if wanted in ("high", "low"):
        return keys[-1 if wanted == "high" else 0]
    try:
        wanted_khz = float(wanted.removesuffix("khz"))
    except ValueError:
        raise InputError(f"frequency is {wanted!r}, but must be high, low or kHz") from None
    nearest = min(keys, key=lambda key: abs(frequencies_khz[key] - wanted_khz))
    if not abs(frequencies_khz[nearest] - wanted_khz) < _FREQUENCY_ERROR * wanted_khz:
        known = " and ".join(f"{each:g} kHz" for each in frequencies_khz.values() if each)
        has = f"it has pings at {known}" if known else "it names no frequency, so say high or low"
        raise InputError(f"has no pings at {wanted_khz:g} kHz: {has}")
    return nearest


def _restamped(repaired: Iterable[tuple[float, LoggedPing, bool]]) -> Iterator[LoggedPing]:
    for time_s, logged, _ in repaired:
        yield logged._replace(navigation=logged.navigation._replace(time_s=time_s))


def _readings(logged: LoggedPing, odometry: Odometry) -> Iterator[Reading]:
    if math.isfinite(sum(odometry)):
        yield odometry
    if 0 < logged.navigation.altitude_m < MAX_RANGE_M:
        yield Altitude(odometry.time_s, logged.navigation.altitude_m)
    for side, echo in logged.echoes.items():
        yield Ping(odometry.time_s, side, logged.number, *echo)
