"""Triton XTF side-scan files.

pyxtf's own readers are not used: they unpickle an index file that lies beside the input.
"""

import math
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Any

from pyxtf import (
    XTFAttitudeData,
    XTFChanInfo,
    XTFFileHeader,
    XTFHeaderGyro,
    XTFHeaderNavigation,
    XTFPingHeader,
    XTFPosRawNavigation,
)

from sonar_core.config import FrameConfig, RecordingConfig
from sonar_core.errors import InputError
from sonar_core.ping import KNOT_M_S, Side
from sonar_core.readers.log import FIRST_PINGS, Log, LoggedPing
from sonar_core.readers.xtf_channels import SIDES, Stored, choose_channels, stored_channels
from sonar_core.sidescan.log_track import Navigation

_FILE_FORMAT = 0x7B
_HEADER_BYTES = 1024
_TABLE_START = 256
_CHANNEL_BYTES = 128
"""The header's table of channels starts at that byte, and has this many for each."""
_MARKER = b"\xce\xfa"
_PACKET_START = struct.Struct("<10xI")
_MAX_PACKET_BYTES = 1 << 24
_SONAR = 0
_ATTITUDE = 3
_GYRO = 84
"""Types of packet."""
_POSITIONS = {42: XTFHeaderNavigation, 107: XTFPosRawNavigation}
_DEGREES = 3
"""The header's NavUnits, where positions are not projected."""
_NOWHERE = (math.nan, math.nan)


@dataclass
class _Latest:
    """From the packets between pings. As in a ping's header, 0 is unknown."""

    position: tuple[float, float] = (0.0, 0.0)
    heading_deg: float = 0.0
    pitch_deg: float = 0.0
    roll_deg: float = 0.0

    def update(self, kind: int, packet: bytes) -> None:
        if kind in _POSITIONS:
            fix = _POSITIONS[kind].from_buffer_copy(packet)
            self.position = fix.RawXcoordinate, fix.RawYcoordinate
        elif kind == _ATTITUDE:
            attitude = XTFAttitudeData.from_buffer_copy(packet)
            self.pitch_deg = attitude.Pitch
            self.roll_deg = attitude.Roll
            self.heading_deg = attitude.Heading or self.heading_deg
        elif kind == _GYRO:
            self.heading_deg = XTFHeaderGyro.from_buffer_copy(packet).Gyro


class Xtf(Log):
    def __init__(self, path: Path, config: FrameConfig, recording: RecordingConfig) -> None:
        super().__init__(path, config, recording)
        self._read_header()
        self._in_degrees = self._header.NavUnits == _DEGREES
        self._latency_s = self._header.NavigationLatency / 1000
        self._channels = choose_channels(self._infos, self._first_pings(), recording.frequency)
        self._sides = len(self._channels) or len(SIDES)
        for channel in self._channels.values():
            if channel.far_first != (channel.side == Side.PORT):
                side = channel.side.name.lower()
                self._assumed.append(f"The water column shows that {side} is stored backwards.")
        self._find_crs()

    def _read_header(self) -> None:
        with self.path.open("rb") as file:
            start = file.read(_HEADER_BYTES)
            if len(start) < _HEADER_BYTES or start[0] != _FILE_FORMAT:
                raise InputError("not an XTF file")
            self._header = XTFFileHeader.from_buffer_copy(start)
            count = self._header.channel_count()
            blocks = math.ceil((_TABLE_START + count * _CHANNEL_BYTES) / _HEADER_BYTES)
            self._first_packet = blocks * _HEADER_BYTES
            table = start[_TABLE_START:] + file.read(self._first_packet - _HEADER_BYTES)
        self._infos = [
            XTFChanInfo.from_buffer_copy(table, _CHANNEL_BYTES * index)
            for index in range(min(count, len(table) // _CHANNEL_BYTES))
        ]
        if not any(each.TypeOfChannel in SIDES for each in self._infos):
            raise InputError("has no side-scan channels")

    def _kinds_and_packets(self) -> Iterator[tuple[int, bytes]]:
        for packet in self._packets(self._first_packet, _MARKER, _length_of):
            yield packet[len(_MARKER)], packet

    def _first_pings(self) -> dict[int, list[Stored]]:
        first: dict[int, list[Stored]] = {}
        pings = (packet for kind, packet in self._kinds_and_packets() if kind == _SONAR)
        for packet in islice(pings, FIRST_PINGS):
            try:
                ping = XTFPingHeader.from_buffer_copy(packet)
                for number, stored in stored_channels(packet, ping, self._infos):
                    first.setdefault(number, []).append(stored)
            except (ValueError, IndexError):
                continue
        return first

    def _logged_pings(self) -> Iterator[LoggedPing | None]:
        latest = _Latest()
        for kind, packet in self._kinds_and_packets():
            try:
                if kind == _SONAR:
                    yield self._logged_ping(packet, latest)
                else:
                    latest.update(kind, packet)
            except (ValueError, IndexError):
                if kind == _SONAR:
                    yield None
                else:
                    self._damaged += 1

    def _logged_ping(self, packet: bytes, latest: _Latest) -> LoggedPing:
        ping = XTFPingHeader.from_buffer_copy(packet)
        echoes = {
            channel.side: channel.echo(stored)
            for number, stored in stored_channels(packet, ping, self._infos)
            if (channel := self._channels.get(number))
        }
        return LoggedPing(self._navigation(ping, latest), echoes)

    def _navigation(self, ping: Any, latest: _Latest) -> Navigation:
        minute = datetime(ping.Year, ping.Month, ping.Day, ping.Hour, ping.Minute, tzinfo=UTC)
        sensor = ping.SensorXcoordinate, ping.SensorYcoordinate
        ship = ping.ShipXcoordinate, ping.ShipYcoordinate
        ship = next((each for each in (ship, latest.position) if any(each)), _NOWHERE)
        x, y = sensor if any(sensor) else ship
        mounts = [each.info for each in self._channels.values()] or self._infos
        heading_deg = ping.SensorHeading or latest.heading_deg or ping.ShipGyro or math.nan
        return Navigation(
            minute.timestamp() + ping.Second + ping.HSeconds / 100,
            x,
            y,
            heading_deg=heading_deg + mounts[0].OffsetYaw,
            pitch_deg=(ping.SensorPitch or latest.pitch_deg) + mounts[0].OffsetPitch,
            roll_deg=ping.SensorRoll or latest.roll_deg,
            depth_m=ping.SensorDepth,
            altitude_m=ping.SensorPrimaryAltitude or math.nan,
            speed_m_s=(ping.SensorSpeed or ping.ShipSpeed) * KNOT_M_S,
            ship_x=ship[0],
            ship_y=ship[1],
            layback_m=ping.Layback,
            cable_m=ping.CableOut + ping.CableOutHundredths / 100,
            antenna_ahead_m=self._header.NavOffsetY,
            antenna_port_m=-self._header.NavOffsetX,
            ahead_m=sum(each.OffsetY for each in mounts) / len(mounts),
            port_m=-sum(each.OffsetX for each in mounts) / len(mounts),
        )


def _length_of(start: bytes) -> int:
    (length,) = _PACKET_START.unpack_from(start)
    return length if _PACKET_START.size <= length < _MAX_PACKET_BYTES else 0
