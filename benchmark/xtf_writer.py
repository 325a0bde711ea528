"""Writes readings as XTF, in the many ways that sonars do."""

import ctypes
import math
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pyxtf

from sonar_core.ping import Altitude, Odometry, Ping, Reading, Side

SIDES = ((Side.PORT, 600), (Side.STARBOARD, 600))


def write_xtf(
    path: Path,
    readings: Iterable[Reading],
    place: Callable[[float, float], tuple[float, float]] = lambda x, y: (5e5 + x, 6e6 + y),
    degrees: bool = False,
    channels: tuple[tuple[Side, int], ...] = SIDES,
    kind: str = "<u2",
    edit: Callable[[pyxtf.XTFPingHeader], bytes | None] = lambda header: None,
    edit_info: Callable[[pyxtf.XTFChanInfo], None] = lambda info: None,
    store: Callable[[pyxtf.XTFPingChanHeader, np.ndarray], np.ndarray] = lambda own, samples: (
        samples
    ),
) -> None:
    """`edit` may change a ping's header, and give packets to go before it.

    `edit_info` may change a channel's description, and `store` its header and samples in a ping.
    Only the channels of the highest frequency hold the echoes.
    """
    header = pyxtf.XTFFileHeader()
    header.FileFormat, header.NavUnits, header.NumberOfSonarChannels = (
        0x7B,
        3 * degrees,
        len(channels),
    )
    for info, (side, frequency) in zip(header.ChanInfo, channels, strict=False):
        info.TypeOfChannel, info.Frequency = 1 if side == Side.PORT else 2, frequency
        info.BytesPerSample, info.SampleFormat = np.dtype(kind).itemsize, 5 * (kind == "<f4")
        edit_info(info)
    highest = max(frequency for _, frequency in channels)
    with path.open("wb") as file:
        file.write(bytes(header))
        for odometry, altitude_m, pings in by_ping(readings):
            ping, body = _ping_header(odometry, altitude_m, place), b""
            for number, (side, frequency) in enumerate(channels):
                own, samples = pyxtf.XTFPingChanHeader(), pings[side].samples[::-side]
                own.ChannelNumber, own.SlantRange = number, pings[side].range_m
                samples = store(own, samples)
                own.NumSamples = len(samples)
                scale = {"u1": 1 / 32, "<u4": 60_000}.get(kind, 1)
                if frequency < highest:
                    samples = np.full_like(samples, 7)
                body += bytes(own) + (samples * float(scale)).astype(kind).tobytes()
            ping.NumChansToFollow = len(channels)
            ping.NumBytesThisRecord = ctypes.sizeof(ping) + len(body)
            file.write((edit(ping) or b"") + bytes(ping) + body)


def by_ping(readings: Iterable[Reading]) -> Iterator[tuple[Odometry, float, dict[Side, Ping]]]:
    odometry, altitude_m, pings = Odometry(0, 0, 0, 0), 0.0, {}
    for reading in readings:
        if isinstance(reading, Odometry):
            odometry = reading
        elif isinstance(reading, Altitude):
            altitude_m = reading.altitude_m
        else:
            pings[reading.side] = reading
            if len(pings) == len(Side):
                yield odometry, altitude_m, pings
                pings = {}


def _ping_header(odometry: Odometry, altitude_m: float, place: Callable) -> pyxtf.XTFPingHeader:
    ping, when = pyxtf.XTFPingHeader(), datetime.fromtimestamp(1.7e9 + odometry.time_s + 1e-3, UTC)
    ping.MagicNumber, ping.HeaderType = 0xFACE, 0
    ping.Year, ping.Month, ping.Day, ping.Hour, ping.Minute, ping.Second = when.timetuple()[:6]
    ping.HSeconds = when.microsecond // 10_000
    ping.SensorXcoordinate, ping.SensorYcoordinate = place(odometry.x, odometry.y)
    ping.SensorHeading = (90 - math.degrees(odometry.yaw)) % 360 or 360
    ping.SensorPrimaryAltitude, ping.SensorDepth = altitude_m, -odometry.z
    return ping
