"""EdgeTech JSF side-scan files, by revision R of the specification."""

import math
import struct
from collections.abc import Iterator
from itertools import groupby, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sonar_core.config import FrameConfig, RecordingConfig
from sonar_core.errors import InputError
from sonar_core.ping import KNOT_M_S, SOUND_SPEED, Side
from sonar_core.readers.log import FIRST_PINGS, Echo, Log, LoggedPing, choose_frequency
from sonar_core.sidescan.log_track import Navigation

_MARKER = b"\x01\x16"
_MAX_MESSAGE_BYTES = 1 << 24
_HEADER = struct.Struct("<4xHxBB3xi")
"""The message's type, subsystem and channel, and the bytes that follow."""
_SONAR_DATA = 80
_SITUATION = 2091
"""Types of message."""
_SIDE_SCAN = (20, 21, 22)
"""The subsystems, from low frequency to high."""
_SIDES = {0: Side.PORT, 1: Side.STARBOARD}
_ENVELOPE = 0
_ANALYTIC = 1
"""Formats of samples."""
_MINUTES = 2
_COORDINATE_UNITS = {1: 1e-3, _MINUTES: 1 / 600_000, 3: 0.1, 4: 0.01}
"""By their code: in metres, or for minutes of arc, in degrees."""
_VALIDITY_BITS = {
    "position": 0,
    "speed": 2,
    "heading": 3,
    "attitude": 5,
    "altitude": 6,
    "cable": 11,
    "sound_speed": 14,
}
_MAX_WEIGHT = 60
"""A larger exponent is damage."""


def _layout(size: int, **fields: tuple[int, str]) -> np.dtype:
    offsets, formats = zip(*fields.values(), strict=True)
    return np.dtype(
        {"names": list(fields), "offsets": offsets, "formats": formats, "itemsize": size}
    )


_TRACE = _layout(
    240,
    time_s=(0, "<i4"),
    sample0=(4, "<u4"),
    number=(8, "<u4"),
    high_bits=(16, "<u2"),
    validity=(30, "<u2"),
    data_format=(34, "<i2"),
    tow_point_aft_cm=(36, "<i2"),
    tow_point_starboard_cm=(38, "<i2"),
    x=(80, "<i4"),
    y=(84, "<i4"),
    coordinate_units=(88, "<i2"),
    samples=(114, "<u2"),
    interval_ns=(116, "<u4"),
    start_dahz=(126, "<u2"),
    end_dahz=(128, "<u2"),
    depth_mm=(136, "<i4"),
    altitude_mm=(144, "<i4"),
    sound_speed=(148, "<f4"),
    weight=(168, "<i2"),
    heading=(172, "<u2"),
    pitch=(174, "<i2"),
    roll=(176, "<i2"),
    speed=(194, "<i2"),
    milliseconds_today=(200, "<u4"),
    layback_m=(228, "<f4"),
    cable_dm=(236, "<u2"),
)
_SITUATION_FIELDS = struct.Struct("<12xI12xddff16xfff")
_SITUATION_BITS = {
    "y": 2,
    "x": 1,
    "depth_m": 3,
    "altitude_m": 4,
    "pitch_deg": 8,
    "roll_deg": 9,
    "heading_deg": 10,
}
"""The validity bit of each of those fields, in their order."""


class _Trace(NamedTuple):
    """A sonar data message: one side of a ping, or a part of that."""

    subsystem: int
    side: Side
    fields: dict[str, Any]
    data: bytes
    situation: dict[str, float]
    """What the vehicle's own navigation last said, by the names of `Navigation`."""

    def has(self, name: str) -> bool:
        return bool(self.fields["validity"] >> _VALIDITY_BITS[name] & 1)

    def extended(self, name: str, first_bit: int) -> int:
        """A 16-bit field, with the four higher bits that are kept apart."""
        return self.fields[name] + ((self.fields["high_bits"] >> first_bit & 0xF) << 16)

    @property
    def khz(self) -> float:
        """The middle of the chirp, whose ends are stored in tens of hertz."""
        middle_dahz = (self.extended("start_dahz", 0) + self.extended("end_dahz", 4)) / 2
        return middle_dahz / 100


class Jsf(Log):
    def __init__(self, path: Path, config: FrameConfig, recording: RecordingConfig) -> None:
        super().__init__(path, config, recording)
        with path.open("rb") as file:
            if file.read(len(_MARKER)) != _MARKER:
                raise InputError("not a JSF file")
        first = list(islice(self._traces(), len(_SIDE_SCAN) * len(Side) * FIRST_PINGS))
        if not first:
            raise InputError("has no side-scan messages of type 80")
        khz = dict(sorted({each.subsystem: each.khz for each in first}.items()))
        self._subsystem = choose_frequency(khz, recording.frequency)
        own = [each for each in first if each.subsystem == self._subsystem]
        if all(each.fields["data_format"] not in (_ENVELOPE, _ANALYTIC) for each in own):
            raise InputError("its samples are compressed, or from before the matched filter")
        self._sides = len({each.side for each in own})
        placed = (
            each.fields["coordinate_units"] for each in self._traces() if each.has("position")
        )
        self._in_degrees = next(placed, _MINUTES) == _MINUTES
        self._find_crs()

    def _traces(self) -> Iterator[_Trace]:
        situation: dict[str, float] = {}
        for message in self._packets(0, _MARKER, _length_of):
            kind, subsystem, channel, _ = _HEADER.unpack_from(message)
            body = message[_HEADER.size :]
            if kind == _SITUATION and len(body) >= _SITUATION_FIELDS.size:
                validity, *values = _SITUATION_FIELDS.unpack_from(body)
                named = zip(_SITUATION_BITS.items(), values, strict=True)
                situation = situation | {k: v for (k, bit), v in named if validity >> bit & 1}
            elif kind == _SONAR_DATA and subsystem in _SIDE_SCAN and channel in _SIDES:
                if len(body) < _TRACE.itemsize:
                    self._damaged += 1
                    continue
                values = np.frombuffer(body, _TRACE, 1)[0].item()
                fields = dict(zip(_TRACE.names or (), values, strict=True))
                data = body[_TRACE.itemsize :]
                yield _Trace(subsystem, _SIDES[channel], fields, data, situation)

    def _logged_pings(self) -> Iterator[LoggedPing | None]:
        own = (each for each in self._traces() if each.subsystem == self._subsystem)
        for _, same_ping in groupby(own, key=_ping_of):
            traces = list(same_ping)
            sides = {side: [each for each in traces if each.side == side] for side in Side}
            try:
                echoes = {side: self._echo(parts) for side, parts in sides.items() if parts}
                yield LoggedPing(self._navigation(traces[0]), echoes)
            except ValueError:
                yield None

    def _echo(self, parts: list[_Trace]) -> Echo:
        first = parts[0]
        speed = first.fields["sound_speed"] if first.has("sound_speed") else 0.0
        speed = self.config.sound_speed or speed or SOUND_SPEED
        step_m = first.fields["interval_ns"] * 1e-9 * speed / 2
        samples = np.concatenate([_samples(each) for each in parts])
        return Echo.of(samples, step_m, first.fields["sample0"] * step_m)

    def _navigation(self, trace: _Trace) -> Navigation:
        """A position is the ship's, where a sonar is towed: the layback is never in it."""
        fields = trace.fields
        known = dict(trace.situation)
        if not self._in_degrees:  # Which a situation message's position always is.
            known |= {"x": math.nan, "y": math.nan}
        if trace.has("position") and (fields["x"] or fields["y"]):
            unit = _COORDINATE_UNITS.get(fields["coordinate_units"], math.nan)
            known |= {"x": fields["x"] * unit, "y": fields["y"] * unit}
        if trace.has("heading"):
            known["heading_deg"] = fields["heading"] / 100
        if trace.has("attitude"):
            known |= {f"{name}_deg": fields[name] * 180 / 32768 for name in ("pitch", "roll")}
        if trace.has("altitude") and fields["altitude_mm"]:
            known["altitude_m"] = fields["altitude_mm"] / 1000
        if fields["depth_mm"]:
            known["depth_m"] = fields["depth_mm"] / 1000
        x, y = known.pop("x", math.nan), known.pop("y", math.nan)
        return Navigation(
            fields["time_s"] + fields["milliseconds_today"] % 1000 / 1000,
            x,
            y,
            ship_x=x,
            ship_y=y,
            speed_m_s=fields["speed"] / 10 * KNOT_M_S if trace.has("speed") else 0.0,
            layback_m=fields["layback_m"],
            cable_m=fields["cable_dm"] / 10 if trace.has("cable") else 0.0,
            antenna_ahead_m=fields["tow_point_aft_cm"] / 100,
            antenna_port_m=fields["tow_point_starboard_cm"] / 100,
            **known,
        )


def _ping_of(trace: _Trace) -> tuple[int, int]:
    return trace.fields["number"], trace.fields["time_s"]


def _samples(trace: _Trace) -> np.ndarray:
    count = trace.extended("samples", 8)
    weight = trace.fields["weight"]
    if trace.fields["data_format"] == _ENVELOPE:
        samples = np.frombuffer(trace.data, "<u2", count).astype(np.float32)
    elif trace.fields["data_format"] == _ANALYTIC:
        samples = np.hypot(*np.frombuffer(trace.data, "<i2", 2 * count).reshape(-1, 2).T)
    else:
        raise ValueError("another format")
    if abs(weight) > _MAX_WEIGHT:
        raise ValueError("no such weight")
    return samples * np.float32(2.0**-weight)


def _length_of(start: bytes) -> int:
    *_, size = _HEADER.unpack_from(start)
    return _HEADER.size + size if 0 <= size < _MAX_MESSAGE_BYTES else 0
