"""Readings to a rosbag2 of standard messages."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from rosbags.interfaces import (
    Qos,
    QosDurability,
    QosHistory,
    QosLiveliness,
    QosReliability,
    QosTime,
)
from rosbags.rosbag2 import StoragePlugin, Writer

from sonar_core import geodesy
from sonar_core.errors import InputError
from sonar_core.messages.encode import encode, encode_crs, encode_fix
from sonar_core.messages.types import TOPIC_TYPES, typestore
from sonar_core.ping import Odometry, Reading
from sonar_core.writers.files import atomic

STORAGE = {"mcap": StoragePlugin.MCAP, "sqlite3": StoragePlugin.SQLITE3}
_FIX_INTERVAL_S = 1.0
_UNSET = QosTime(0, 0)
_LATCHED = Qos(
    QosHistory.KEEP_LAST,
    1,
    QosReliability.RELIABLE,
    QosDurability.TRANSIENT_LOCAL,
    _UNSET,
    _UNSET,
    QosLiveliness.AUTOMATIC,
    _UNSET,
    False,
)


def write_bag(
    path: Path, readings: Iterable[Reading], crs: str | None = None, storage: str = "mcap"
) -> None:
    """With a CRS, odometry is in its coordinates, and `crs` and `fix` topics say so."""
    if path.exists():
        raise InputError(f"{path}: exists already, and a bag is never overwritten")
    connections: dict[str, Any] = {}
    with (
        atomic(path) as scratch,
        Writer(scratch, version=8, storage_plugin=STORAGE[storage]) as bag,
    ):

        def write(time_s: float, topic: str, data: bytes) -> None:
            if topic not in connections:
                connections[topic] = bag.add_connection(
                    f"/{topic}",
                    TOPIC_TYPES[topic],
                    typestore=typestore(),
                    offered_qos_profiles=[_LATCHED] if topic == "crs" else [],
                )
            bag.write(connections[topic], round(time_s * 1e9), data)

        fix_s = float("-inf")
        for reading in readings:
            if crs and not connections:
                write(reading.time_s, *encode_crs(crs))
            write(reading.time_s, *encode(reading))
            if crs and isinstance(reading, Odometry) and reading.time_s >= fix_s + _FIX_INTERVAL_S:
                fix_s = reading.time_s
                lon, lat = geodesy.reproject((reading.x, reading.y), crs, geodesy.WGS84)
                write(fix_s, *encode_fix(fix_s, lon, lat))
        if not connections:
            raise InputError(f"{path}: there are no pings to write")
