"""Readings to serialized messages, which a bag stores and a publisher sends as they are."""

from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from sonar_core.messages.types import SAMPLE_TYPES, TOPIC_TYPES, typestore
from sonar_core.ping import MAX_RANGE_M, SOUND_SPEED, Altitude, Odometry, Ping, Reading


def encode(reading: Reading) -> tuple[str, bytes]:
    """The reading's topic and its message in CDR."""
    if isinstance(reading, Ping):
        return _serialize(f"sonar_image_{reading.side.name.lower()}", **_ping(reading))
    if isinstance(reading, Altitude):
        return _serialize(
            "altitude",
            header=_header(reading.time_s, "base_link"),
            radiation_type=0,
            field_of_view=0.0,
            min_range=0.0,
            max_range=MAX_RANGE_M,
            range=reading.altitude_m,
            variance=0.0,
        )
    return _serialize("odom", **_odometry(reading))


def encode_fix(time_s: float, lon: float, lat: float) -> tuple[str, bytes]:
    return _serialize(
        "fix",
        header=_header(time_s, "base_link"),
        status=_new("sensor_msgs/NavSatStatus", 0, 0),
        latitude=lat,
        longitude=lon,
        altitude=np.nan,
        position_covariance=np.zeros(9),
        position_covariance_type=0,
    )


def encode_crs(crs: str) -> tuple[str, bytes]:
    return _serialize("crs", data=crs)


def _ping(ping: Ping) -> dict[str, Any]:
    samples = np.ascontiguousarray(ping.samples, ping.samples.dtype.newbyteorder("<"))
    none, one_beam = np.zeros(0, np.float32), np.zeros(1, np.float32)
    code = SAMPLE_TYPES.index(samples.dtype.str[1:])
    return {
        "header": _header(ping.time_s, f"sonar_{ping.side.name.lower()}"),
        "ping_info": _new("marine_acoustic_msgs/PingInfo", 0.0, SOUND_SPEED, none, none),
        "sample_rate": SOUND_SPEED / (2 * ping.step_m),
        "samples_per_beam": len(samples),
        "sample0": ping.sample0,
        "tx_delays": one_beam,
        "tx_angles": one_beam,
        "rx_angles": one_beam,
        "image": _new("marine_acoustic_msgs/SonarImageData", False, code, 1, samples.view("u1")),
    }


def _odometry(odometry: Odometry) -> dict[str, Any]:
    turn = Rotation.from_euler("ZYX", [odometry.yaw, odometry.pitch, odometry.roll])
    position = _new("geometry_msgs/Point", odometry.x, odometry.y, odometry.z)
    pose = _new("geometry_msgs/Pose", position, _new("geometry_msgs/Quaternion", *turn.as_quat()))
    still = _new("geometry_msgs/Vector3", 0.0, 0.0, 0.0)
    twist = _new("geometry_msgs/Twist", still, still)
    return {
        "header": _header(odometry.time_s, "odom"),
        "child_frame_id": "base_link",
        "pose": _new("geometry_msgs/PoseWithCovariance", pose, np.zeros(36)),
        "twist": _new("geometry_msgs/TwistWithCovariance", twist, np.zeros(36)),
    }


def _header(time_s: float, frame_id: str) -> Any:
    stamp = _new("builtin_interfaces/Time", int(time_s // 1), int(time_s % 1 * 1e9))
    return _new("std_msgs/Header", stamp, frame_id)


def _new(name: str, *values: Any) -> Any:
    return typestore().types[name.replace("/", "/msg/")](*values)


def _serialize(topic: str, **values: Any) -> tuple[str, bytes]:
    name = TOPIC_TYPES[topic]
    return topic, bytes(typestore().serialize_cdr(typestore().types[name](**values), name))
