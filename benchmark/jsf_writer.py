"""Writes readings as EdgeTech JSF, by the byte offsets of its specification."""

import math
import struct
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from benchmark.xtf_writer import by_ping
from sonar_core import geodesy
from sonar_core.ping import Odometry, Ping, Reading, Side

CRS = geodesy.anchored_crs(-70.6, 41.5, 0, 0)
"""That of the readings' positions."""
_VALID_NAVIGATION = 0b1101001


def write_jsf(
    path: Path,
    readings: Iterable[Reading],
    analytic: bool = False,
    in_situation_messages: bool = False,
    layback_m: float = 0.0,
    sample0: int = 0,
) -> None:
    """The 900 kHz subsystem holds the echoes, and the 120 kHz one a tenth of them."""
    with path.open("wb") as file:
        for odometry, altitude_m, pings in by_ping(readings):
            ahead = odometry.pose.apply((layback_m, 0))
            lon, lat = geodesy.reproject(ahead, CRS, geodesy.WGS84)
            heading_deg = (90 - math.degrees(odometry.yaw)) % 360
            header = bytearray(240)
            if in_situation_messages:
                file.write(_situation(lon, lat, altitude_m, heading_deg))
            else:
                struct.pack_into("<H", header, 30, _VALID_NAVIGATION)
                struct.pack_into("<iih", header, 80, round(lon * 6e5), round(lat * 6e5), 2)
                struct.pack_into("<i", header, 144, round(altitude_m * 1000))
                struct.pack_into("<H", header, 172, round(heading_deg * 100))
            struct.pack_into("<f", header, 228, layback_m)
            for subsystem, khz, gain in ((20, 120, 0.1), (21, 900, 1)):
                for channel, side in enumerate(Side):
                    ping = pings[side]._replace(samples=gain * pings[side].samples[sample0:])
                    body = _trace(header, odometry, ping._replace(sample0=sample0), khz, analytic)
                    file.write(_message(80, subsystem, channel, body))


def _message(kind: int, subsystem: int, channel: int, body: bytes) -> bytes:
    start = struct.pack("<HBBHBBBBHi", 0x1601, 13, 0, kind, 2, subsystem, channel, 0, 0, len(body))
    return start + body


def _situation(lon: float, lat: float, altitude_m: float, heading_deg: float) -> bytes:
    body = bytearray(100)
    struct.pack_into("<I", body, 12, 1 << 1 | 1 << 2 | 1 << 4 | 1 << 10)
    struct.pack_into("<ddff", body, 28, lat, lon, 0, altitude_m)
    struct.pack_into("<f", body, 76, heading_deg)
    return _message(2091, 101, 0, bytes(body))


def _trace(header: bytearray, odometry: Odometry, ping: Ping, khz: int, analytic: bool) -> bytes:
    seconds, milliseconds = divmod(round((1.7e9 + odometry.time_s) * 1000), 1000)
    high, low = divmod(khz * 100, 1 << 16)
    weight = ping.number % 3
    struct.pack_into("<iII4xH", header, 0, seconds, ping.sample0, ping.number, high | high << 4)
    struct.pack_into("<h", header, 34, analytic)
    struct.pack_into("<HI", header, 114, len(ping.samples), round(ping.step_m / 750 * 1e9))
    struct.pack_into("<HH", header, 126, low, low)
    struct.pack_into("<h", header, 168, weight)
    struct.pack_into("<I", header, 200, seconds % 86400 * 1000 + milliseconds)
    samples = ping.samples * 2.0**weight
    if analytic:
        return bytes(header) + np.outer(samples, (0.6, -0.8)).astype("<i2").tobytes()
    return bytes(header) + samples.astype("<u2").tobytes()
