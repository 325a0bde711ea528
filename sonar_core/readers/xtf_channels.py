"""The side-scan channels of an XTF: which to read, and how their samples are stored."""

import ctypes
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from pyxtf import XTFPingChanHeader, XTFPingHeader

from sonar_core.errors import InputError
from sonar_core.ping import SOUND_SPEED, Ping, Side
from sonar_core.readers.log import Echo, choose_frequency
from sonar_core.sidescan.near_end import is_reversed

SIDES = {1: Side.PORT, 2: Side.STARBOARD}
"""By TypeOfChannel."""
_GROUND_RANGE = 2
"""CorrectionFlags, where the logger has taken the slant out."""
_UNDECLARED = 0
_IBM_FLOAT = 1
_IEEE_FLOAT = 5
"""Values of SampleFormat."""
_MAX_WEIGHT = 40
"""Older files have other things where Weight now is."""
_MAX_KHZ = 5000
"""A higher frequency was given in hertz."""
_FLOAT_RANGE = (1e-12, 1e12)
_MIN_IN_FLOAT_RANGE = 0.99
"""Samples are floats if this share of them, read so, is of a size within that range."""
_SMOOTHER = 0.35
"""Samples are signed if, read so, their squared steps sum to under this share."""


class Stored(NamedTuple):
    """One channel's part of a ping packet."""

    header: Any
    data: bytes
    altitude_m: float


class Channel(NamedTuple):
    info: Any
    side: Side
    sample_type: str
    far_first: bool

    def echo(self, stored: Stored) -> Echo:
        samples = np.frombuffer(stored.data, self.sample_type)
        if self.far_first:
            samples = samples[::-1]
        if 0 < abs(stored.header.Weight) <= _MAX_WEIGHT:
            samples = samples.astype(np.float32) * np.float32(2.0**-stored.header.Weight)
        start_m, end_m = _window_m(stored.header)
        echo = Echo.of(samples, (end_m - start_m) / max(len(samples), 1), start_m)
        if self.info.CorrectionFlags == _GROUND_RANGE:
            return echo._replace(samples=_to_slant(samples, end_m, stored), sample0=0)
        return echo


def stored_channels(packet: bytes, ping: Any, infos: Sequence[Any]) -> Iterator[tuple[int, Stored]]:
    """Each with its number. A packet that does not hold them raises ValueError or IndexError."""
    offset = ctypes.sizeof(XTFPingHeader)
    for _ in range(ping.NumChansToFollow):
        header = XTFPingChanHeader.from_buffer_copy(packet, offset)
        info = infos[header.ChannelNumber]
        start = offset + ctypes.sizeof(header)
        offset = start + (header.NumSamples or info.Reserved) * info.BytesPerSample
        if offset > len(packet):
            raise ValueError("the samples are cut short")
        yield header.ChannelNumber, Stored(header, packet[start:offset], ping.SensorPrimaryAltitude)


def choose_channels(
    infos: Sequence[Any], first: dict[int, list[Stored]], frequency: str
) -> dict[int, Channel]:
    """One for each side that has pings, by its number. `first` has each channel's first pings."""
    heard = [number for number in first if any(any(each.data) for each in first[number])] or first
    chosen = {}
    for kind, side in SIDES.items():
        khz = {n: _khz(infos[n], first[n][0]) for n in heard if infos[n].TypeOfChannel == kind}
        if khz:
            number = choose_frequency(_low_to_high(khz, first), frequency)
            chosen[number] = _channel(infos[number], side, first[number])
    return chosen


def _low_to_high(khz: dict[int, float], first: dict[int, list[Stored]]) -> dict[int, float]:
    """Unless each gives its frequency, the higher is that with the shorter range, or the later."""
    are_given = all(khz.values())

    def rank(number: int) -> tuple[float, float, int]:
        _, range_m = _window_m(first[number][0].header)
        return khz[number] if are_given else 0, -range_m, number

    return {number: khz[number] for number in sorted(khz, key=rank)}


def _khz(info: Any, stored: Stored) -> float:
    named = re.search(rb"\d{2,4}", info.ChannelName)
    frequency = info.Frequency or stored.header.Frequency or (int(named[0]) if named else 0)
    return frequency / 1000 if frequency > _MAX_KHZ else frequency


def _channel(info: Any, side: Side, first: list[Stored]) -> Channel:
    """The specification stores port far end first, but not every logger does."""
    channel = Channel(info, side, _sample_type(info, first), far_first=side == Side.PORT)
    pings = []
    for stored in first:
        try:
            pings.append(Ping(0.0, side, 0, *channel.echo(stored)))
        except ValueError:
            continue
    altitudes_m = [each.altitude_m for each in first if each.altitude_m > 0]
    altitude_m = float(np.median(altitudes_m)) if altitudes_m else np.nan
    if pings and info.CorrectionFlags != _GROUND_RANGE and is_reversed(pings, altitude_m):
        return channel._replace(far_first=not channel.far_first)
    return channel


def _sample_type(info: Any, first: list[Stored]) -> str:
    """UniPolar is not trusted: files of unsigned samples leave it at 0."""
    size = info.BytesPerSample
    if size not in (1, 2, 4) or info.SampleFormat == _IBM_FLOAT:
        raise InputError("samples are not 8, 16 or 32-bit integers, or IEEE floats")
    data = b"".join(each.data for each in first)
    is_declared_float = info.SampleFormat == _IEEE_FLOAT
    if size == 4 and (is_declared_float or (info.SampleFormat == _UNDECLARED and _is_float(data))):
        return "<f4"
    return f"<i{size}" if _is_signed(data, size) else f"<u{size}"


def _is_float(data: bytes) -> bool:
    """Integers, read as floats, are absurdly small or large."""
    size = np.abs(np.frombuffer(data, "<f4"))
    size = size[(size != 0) & ~np.isnan(size)]
    is_sensible = (size > _FLOAT_RANGE[0]) & (size < _FLOAT_RANGE[1])
    return bool(size.size and is_sensible.mean() > _MIN_IN_FLOAT_RANGE)


def _is_signed(data: bytes, size: int) -> bool:
    """Read the wrong way, samples leap across the whole scale. Clipped ones would read as -1."""
    signed = np.frombuffer(data, f"<i{size}")
    signed = signed[signed != -1]
    unsigned = signed.view(f"<u{size}")
    return _roughness(signed) < _SMOOTHER * _roughness(unsigned)


def _roughness(samples: np.ndarray) -> float:
    return float(np.square(np.diff(samples.astype(float))).sum())


def _window_m(header: Any) -> tuple[float, float]:
    """The ranges of the first sample and of the end of the last.

    SlantRange is used as it stands, since SoundVelocity is often halved or 0. After a TimeDelay,
    some loggers count it from the sonar and some from the first sample.
    """
    nominal = SOUND_SPEED / 2
    delay_s = header.TimeDelay if header.TimeDelay > 0 else 0.0
    if not delay_s or not header.TimeDuration > 0:
        return delay_s * nominal, header.SlantRange or header.TimeDuration * nominal
    end_s = delay_s + header.TimeDuration
    speeds = header.SlantRange / end_s, header.SlantRange / header.TimeDuration
    speed = min(speeds, key=lambda each: abs(each - nominal)) or nominal
    return delay_s * speed, end_s * speed


def _to_slant(samples: np.ndarray, range_m: float, stored: Stored) -> np.ndarray:
    slant_m = np.arange(len(samples)) * range_m / len(samples)
    wanted_m = np.sqrt(np.maximum(slant_m**2 - stored.altitude_m**2, 0))
    ground_m = slant_m * (stored.header.GroundRange or range_m) / range_m
    return (np.interp(wanted_m, ground_m, samples, right=np.nan) * (wanted_m > 0)).astype("f4")
