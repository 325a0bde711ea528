"""Messages to readings. rclpy's and rosbags' messages have the same fields, so both fit."""

import math
from collections import Counter
from typing import Any

import numpy as np

from sonar_core.config import FrameConfig
from sonar_core.errors import InputError
from sonar_core.messages.types import SAMPLE_TYPES
from sonar_core.ping import MAX_RANGE_M, MAX_SAMPLES, Altitude, Odometry, Ping, Reading, Side

SIDES = {"sonar_image_port": Side.PORT, "sonar_image_starboard": Side.STARBOARD}
_MAX_POSITION_M = 1e8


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
    if ned or message.header.frame_id.endswith("_ned"):
        return Odometry(time_s, at.y, at.x, math.pi / 2 - yaw, -at.z, roll, -pitch)
    return Odometry(time_s, at.x, at.y, yaw, at.z, roll, pitch)


def enu_frame_id(odometry: Any) -> str:
    """The frame that decoded positions are in, by REP 103's naming."""
    return odometry.header.frame_id.removesuffix("_ned") or "odom"


def crs_from_fix(fix: Any, odometry: Any, time_s: float, ned: bool = False) -> str | None:
    """The CRS that puts an Odometry message at a NavSatFix. None if either is unusable."""
    if fix.status.status < 0 or not 0 < abs(fix.latitude) <= 90 or not abs(fix.longitude) <= 360:
        return None
    from sonar_core.geodesy import anchored_crs

    try:
        at = decode_odometry(odometry, time_s, ned)
    except InputError:
        return None
    return anchored_crs(fix.longitude, fix.latitude, at.x, at.y)


class Decoder:
    """Numbers the pings of each side. An unusable message raises InputError with the cause."""

    def __init__(self, config: FrameConfig) -> None:
        self._config = config
        self._pings: Counter[str] = Counter()

    def decode(self, topic: str, message: Any, received_s: float) -> Reading:
        time_s = seconds(message.header.stamp) or received_s
        if topic == "odom":
            return decode_odometry(message, time_s, self._config.odom_ned)
        if topic == "altitude":
            # Altimeters that have lost the bottom send 0, a negative number or their maximum.
            if not max(message.min_range, 0) < message.range < (message.max_range or math.inf):
                raise InputError("range is outside min_range and max_range")
            return Altitude(time_s, float(message.range))
        self._pings[topic] += 1
        return self._ping(message, time_s, SIDES[topic], self._pings[topic] - 1)

    def _ping(self, message: Any, time_s: float, side: Side, number: int) -> Ping:
        image = message.image
        rate = self._config.sample_rate or message.sample_rate
        speed = self._config.sound_speed or message.ping_info.sound_speed
        for name, value in (("sample_rate", rate), ("sound_speed", speed)):
            if not 0 < value < math.inf:
                raise InputError(f"{name} is not set by the driver; give the {name} setting")
        if image.dtype >= len(SAMPLE_TYPES):
            raise InputError("image.dtype is not a known sample type")
        if image.beam_count > 1:
            raise InputError("several beams, where side-scan has one")
        kind = np.dtype((">" if image.is_bigendian else "<") + SAMPLE_TYPES[image.dtype])
        if len(image.data) % kind.itemsize or len(image.data) < 2 * kind.itemsize:
            raise InputError("image.data is empty or not whole samples")
        samples = np.frombuffer(image.data, kind)
        if len(samples) > MAX_SAMPLES:
            raise InputError(f"over {MAX_SAMPLES} samples")
        if kind.kind == "f" and not np.isfinite(samples).any():
            raise InputError("no sample is a number")
        ping = Ping(time_s, side, number, samples, speed / (2 * rate), message.sample0)
        if ping.range_m > MAX_RANGE_M:
            raise InputError(f"range is over {MAX_RANGE_M:g} m; check sample_rate")
        return ping
