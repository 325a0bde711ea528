"""XTF packets to plain records, one at a time.

pyxtf's own readers are not used: they unpickle an index file that lies beside the input.
"""

import ctypes
import logging
import math
import mmap
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from pyxtf import (
    XTFChanInfo,
    XTFFileHeader,
    XTFHeaderNavigation,
    XTFPacketStart,
    XTFPingChanHeader,
    XTFPingHeader,
    XTFPosRawNavigation,
)

from sonar_core.errors import InputError
from sonar_core.ping import MAX_RANGE_M, MAX_SAMPLES, SOUND_SPEED, Side

_MAGIC, _SONAR = 0xFACE, 0
_NAVIGATION = {42: XTFHeaderNavigation, 107: XTFPosRawNavigation}
_SIDES = {1: Side.PORT, 2: Side.STARBOARD}
_GROUND_RANGE, _IBM_FLOAT, _IEEE_FLOAT = 2, 1, 5
_KNOT = 1852 / 3600


class Navigation(NamedTuple):
    """As recorded: NaN where unknown, degrees, heading clockwise, pitch nose up."""

    time_s: float
    x: float
    y: float
    heading_deg: float
    pitch_deg: float
    roll_deg: float
    depth_m: float
    altitude_m: float
    speed_m_s: float
    layback_m: float
    ahead_m: float
    """From the recorded position to the transducers, as is `port_m`."""
    port_m: float


class Record(NamedTuple):
    navigation: Navigation
    echoes: dict[Side, tuple[np.ndarray, float]]
    """Samples, near to far, and their step in metres."""


class XtfPackets:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        start = file.read(1024)
        if len(start) < 1024 or start[0] != 0x7B:
            raise InputError("not an XTF file")
        self.header = XTFFileHeader.from_buffer_copy(start)
        count = self.header.channel_count()
        table = start[256:] + file.read(1024 * math.ceil(max(count - 6, 0) / 8))
        self._channels = [
            XTFChanInfo.from_buffer_copy(table, 128 * index)
            for index in range(min(count, len(table) // 128))
        ]
        self._chosen: dict[int, Side] = {}
        for kind, side in _SIDES.items():
            found = [i for i, each in enumerate(self._channels) if each.TypeOfChannel == kind]
            if found:  # Of two frequencies, the higher resolves more.
                self._chosen[max(found, key=lambda i: self._channels[i].Frequency)] = side
        if not self._chosen:
            raise InputError("has no side-scan channels")

    def records(self, quiet: bool = False) -> Iterator[Record]:
        fix, damaged = (0.0, 0.0), 0
        for kind, packet in self._packets():
            try:
                if kind in _NAVIGATION:
                    fields = _NAVIGATION[kind].from_buffer_copy(packet)
                    fix = (fields.RawXcoordinate, fields.RawYcoordinate)
                elif kind == _SONAR:
                    header = XTFPingHeader.from_buffer_copy(packet)
                    yield Record(self._navigation(header, fix), self._echoes(header, packet))
                elif kind is None:
                    damaged += 1
            except (ValueError, IndexError):
                damaged += 1
        if damaged and not quiet:
            logging.getLogger(__name__).warning(
                "%s: damaged or cut off in %d place(s); kept the whole pings",
                self._file.name,
                damaged,
            )

    def _packets(self) -> Iterator[tuple[int | None, bytes]]:
        """Each packet and its kind. A damaged stretch is one empty packet of kind None."""
        size = ctypes.sizeof(XTFPacketStart)
        while packet := self._file.read(size):
            offset = self._file.tell() - len(packet)
            start = XTFPacketStart.from_buffer_copy(packet.ljust(size, b"\0"))
            if start.MagicNumber == _MAGIC and size <= start.NumBytesThisRecord < 1 << 24:
                packet += self._file.read(start.NumBytesThisRecord - size)
                if len(packet) == start.NumBytesThisRecord:
                    yield start.HeaderType, packet
                    continue
            yield None, b""
            with mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ) as whole:
                following = whole.find(_MAGIC.to_bytes(2, "little"), offset + 1)
                self._file.seek(len(whole) if following < 0 else following)

    def _navigation(self, ping: Any, fix: tuple[float, float]) -> Navigation:
        day = datetime(ping.Year, ping.Month, ping.Day, ping.Hour, ping.Minute, tzinfo=UTC)
        sensor = (ping.SensorXcoordinate, ping.SensorYcoordinate)
        ship = (ping.ShipXcoordinate, ping.ShipYcoordinate)
        # A sensor position of its own already has the antenna's offset and the layback in it.
        towed = not any(sensor) or sensor == ship
        position = next((each for each in (sensor, ship, fix) if any(each)), (math.nan, math.nan))
        channels = [self._channels[index] for index in self._chosen]
        ahead_m = sum(each.OffsetY for each in channels) / len(channels)
        starboard_m = sum(each.OffsetX for each in channels) / len(channels)
        return Navigation(
            day.timestamp() + ping.Second + ping.HSeconds / 100,
            x=position[0],
            y=position[1],
            heading_deg=(ping.SensorHeading or ping.ShipGyro or math.nan) + channels[0].OffsetYaw,
            pitch_deg=ping.SensorPitch,
            roll_deg=ping.SensorRoll,
            depth_m=ping.SensorDepth,
            altitude_m=ping.SensorPrimaryAltitude or math.nan,
            speed_m_s=(ping.SensorSpeed or ping.ShipSpeed) * _KNOT,
            layback_m=ping.Layback if towed else 0.0,
            ahead_m=ahead_m - towed * self.header.NavOffsetY,
            port_m=towed * self.header.NavOffsetX - starboard_m,
        )

    def _echoes(self, ping: Any, packet: bytes) -> dict[Side, tuple[np.ndarray, float]]:
        echoes = {}
        offset = ctypes.sizeof(XTFPingHeader)
        for _ in range(ping.NumChansToFollow):
            header = XTFPingChanHeader.from_buffer_copy(packet, offset)
            channel = self._channels[header.ChannelNumber]
            count = header.NumSamples or channel.Reserved
            offset += ctypes.sizeof(XTFPingChanHeader)
            if side := self._chosen.get(header.ChannelNumber):
                samples = np.frombuffer(packet, _sample_type(channel), count, offset)[::-side]
                # SlantRange is used as it stands, since SoundVelocity is often halved or 0.
                range_m = header.SlantRange or header.TimeDuration * SOUND_SPEED / 2
                if not 2 <= count <= MAX_SAMPLES or not 0 < range_m <= MAX_RANGE_M:
                    raise ValueError("no range")
                if channel.CorrectionFlags == _GROUND_RANGE:
                    samples = _to_slant(samples, range_m, header.GroundRange, ping)
                # A bag holds the rate as float32: rounded here, its replay gives the same frames.
                rate = float(np.float32(SOUND_SPEED * count / (2 * range_m)))
                echoes[side] = (samples, SOUND_SPEED / (2 * rate))
            offset += count * channel.BytesPerSample
        return echoes


def _sample_type(channel: Any) -> str:
    size = channel.BytesPerSample
    if size not in (1, 2, 4) or channel.SampleFormat == _IBM_FLOAT:
        raise InputError("samples are not 8, 16 or 32-bit integers, or IEEE floats")
    # UniPolar is not trusted: files of unsigned samples leave it at 0.
    return "<f4" if channel.SampleFormat == _IEEE_FLOAT else f"<u{size}"


def _to_slant(samples: np.ndarray, range_m: float, ground_m: float, ping: Any) -> np.ndarray:
    slant_m = np.arange(len(samples)) * range_m / len(samples)
    wanted_m = np.sqrt(np.maximum(slant_m**2 - ping.SensorPrimaryAltitude**2, 0))
    echo = np.interp(wanted_m, slant_m * (ground_m or range_m) / range_m, samples, right=np.nan)
    return (echo * (wanted_m > 0)).astype(np.float32)
