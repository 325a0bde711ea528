"""Messages to readings. rclpy's and rosbags' messages have the same fields, so both fit."""

import math
from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from sonar_core.config import FrameConfig
from sonar_core.errors import InputError
from sonar_core.messages.transforms import NED_FROM_ENU
from sonar_core.messages.types import SAMPLE_TYPES, TOPIC_TYPES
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

SIDES = {"sonar_image_port": Side.PORT, "sonar_image_starboard": Side.STARBOARD}
_MAX_POSITION_M = 1e8
"""More than any place on Earth has, in any projection."""
_MAX_FIX_SIGMA_M = 30.0
"""A vaguer fix is not used."""


def seconds(stamp: Any) -> float:
    return stamp.sec + stamp.nanosec * 1e-9


def roll_pitch_yaw(q: Any) -> tuple[float, float, float]:
    norm = q.w * q.w + q.x * q.x + q.y * q.y + q.z * q.z
    if not 0.5 < norm < 2:
        raise InputError("orientation is not a unit quaternion")
    return (
        math.atan2(2 * (q.w * q.x + q.y * q.z), norm - 2 * (q.x * q.x + q.y * q.y)),
        math.asin(max(-1.0, min(1.0, 2 * (q.w * q.y - q.z * q.x) / norm))),
        math.atan2(2 * (q.w * q.z + q.x * q.y), norm - 2 * (q.y * q.y + q.z * q.z)),
    )


def decode_odometry(message: Any, time_s: float, ned: bool = False) -> Odometry:
    at = message.pose.pose.position
    roll, pitch, yaw = roll_pitch_yaw(message.pose.pose.orientation)
    if not abs(at.x) + abs(at.y) + abs(at.z) < _MAX_POSITION_M:
        raise InputError("position is not a number, or not on Earth")
    if is_ned(message, ned):
        return Odometry(time_s, at.y, at.x, math.pi / 2 - yaw, -at.z, roll, -pitch)
    return Odometry(time_s, at.x, at.y, yaw, at.z, roll, pitch)


def is_ned(odometry: Any, ned: bool) -> bool:
    """`ned` is the setting."""
    return ned or odometry.header.frame_id.endswith("_ned")


class OdometryFrames(NamedTuple):
    """The names that go with an Odometry message."""

    on_tf: str
    """The frame that transforms are hung on."""
    enu: str
    """The frame that decoded positions are in."""

    @classmethod
    def of(cls, odometry: Any, ned: bool) -> "OdometryFrames":
        """By REP 103, odom_ned has the twin `odom`. A NED frame of another name is given one."""
        name = odometry.header.frame_id or "odom"
        if ned and not name.endswith("_ned"):
            return cls(name, f"{name}_enu")
        return cls(name.removesuffix("_ned"), name.removesuffix("_ned"))

    @property
    def tf_from_enu(self) -> np.ndarray:
        """4 x 4"""
        return np.eye(4) if self.on_tf == self.enu else NED_FROM_ENU


def decode_fix(fix: Any) -> tuple[float, float] | None:
    """The longitude and latitude of a NavSatFix. None unless it is a good one."""
    is_placed = 0 < abs(fix.latitude) <= 90 and abs(fix.longitude) <= 360
    is_vague = fix.position_covariance[0] > _MAX_FIX_SIGMA_M**2
    is_good = fix.status.status >= 0 and is_placed and not is_vague
    return (fix.longitude, fix.latitude) if is_good else None


def stream_name(role: str) -> str:
    """That of a topic's readings, as `sidescan.streams` has it."""
    return "odometry" if role == "odom" else role.removeprefix("sonar_image_")


class _Context(NamedTuple):
    """What a decoder needs besides the message."""

    time_s: float
    config: FrameConfig
    side: Side
    number: int


def _odometry(message: Any, context: _Context) -> Odometry:
    return decode_odometry(message, context.time_s, context.config.odom_ned)


def _range(message: Any, context: _Context) -> Altitude:
    # Altimeters that have lost the bottom send 0, a negative number or their maximum.
    if not max(message.min_range, 0) < message.range < (message.max_range or math.inf):
        raise InputError("range is outside min_range and max_range")
    return Altitude(context.time_s, float(message.range))


def _dvl(message: Any, context: _Context) -> Altitude:
    if not 0 < message.altitude < MAX_RANGE_M:
        raise InputError("the DVL has no bottom lock")
    return Altitude(context.time_s, float(message.altitude))


def _raw_sonar_image(message: Any, context: _Context) -> Ping:
    image = message.image
    if image.dtype >= len(SAMPLE_TYPES):
        raise InputError("image.dtype is not a known sample type")
    if image.beam_count > 1:
        raise InputError("several beams, where side-scan has one")
    kind = np.dtype((">" if image.is_bigendian else "<") + SAMPLE_TYPES[image.dtype])
    if len(image.data) % kind.itemsize or len(image.data) < 2 * kind.itemsize:
        raise InputError("image.data is empty or not whole samples")
    samples = np.frombuffer(image.data, kind)
    speed = message.ping_info.sound_speed
    return _ping(samples, message.sample_rate, speed, message.sample0, context)


def _smarc_sidescan(message: Any, context: _Context) -> Ping:
    """Its `max_duration` is the time there and back of the last sample."""
    name = f"{context.side.name.lower()}_channel"
    samples = np.frombuffer(getattr(message, name), np.uint8)
    if len(samples) < 2:
        raise InputError(f"{name} is empty")
    rate = len(samples) / message.max_duration if message.max_duration else 0.0
    return _ping(samples, rate, SOUND_SPEED, 0, context)


def _ping(samples: np.ndarray, rate: float, speed: float, sample0: int, context: _Context) -> Ping:
    rate, speed = context.config.sample_rate or rate, context.config.sound_speed or speed
    for name, value in (("sample_rate", rate), ("sound_speed", speed)):
        if not 0 < value < math.inf:
            raise InputError(f"{name} is not set by the driver; give the {name} setting")
    if sample0 + len(samples) > MAX_SAMPLES:
        raise InputError(f"over {MAX_SAMPLES} samples")
    if samples.dtype.kind == "f" and not np.isfinite(samples).any():
        raise InputError("no sample is a number")
    ping = Ping(context.time_s, context.side, context.number, samples, speed / (2 * rate), sample0)
    if ping.range_m > MAX_RANGE_M:
        raise InputError(f"range is over {MAX_RANGE_M:g} m; check sample_rate")
    return ping


class MessageType(NamedTuple):
    roles: tuple[str, ...]
    """The input topics that it can stand for."""
    decode: Callable[[Any, _Context], Reading] | None = None
    is_two_sided: bool = False


MESSAGE_TYPES = {
    "marine_acoustic_msgs/msg/RawSonarImage": MessageType(tuple(SIDES), _raw_sonar_image),
    "acoustic_msgs/msg/RawSonarImage": MessageType(tuple(SIDES), _raw_sonar_image),
    "smarc_msgs/msg/Sidescan": MessageType(tuple(SIDES), _smarc_sidescan, is_two_sided=True),
    "nav_msgs/msg/Odometry": MessageType(("odom",), _odometry),
    "sensor_msgs/msg/Range": MessageType(("altitude",), _range),
    "marine_acoustic_msgs/msg/Dvl": MessageType(("altitude",), _dvl),
    "acoustic_msgs/msg/Dvl": MessageType(("altitude",), _dvl),
    "sensor_msgs/msg/NavSatFix": MessageType(("fix",)),
    "std_msgs/msg/String": MessageType(("crs",)),
}


class Decoder:
    """Numbers the pings of each side. An unusable message raises InputError with the cause."""

    def __init__(self, config: FrameConfig) -> None:
        self._config = config
        self._counts: Counter[str] = Counter()

    def decode(self, role: str, message: Any, received_s: float, kind: str = "") -> Reading:
        """`kind` is the message's type, if that is not the usual one for its role."""
        decode = MESSAGE_TYPES[kind or TOPIC_TYPES[role]].decode
        assert decode
        time_s = seconds(message.header.stamp) or received_s
        number = self._counts[role]
        self._counts[role] += 1
        return decode(message, _Context(time_s, self._config, SIDES.get(role, Side.PORT), number))
