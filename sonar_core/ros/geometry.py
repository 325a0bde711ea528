"""Poses, times and paths to and from their messages."""

import math
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs import msg as geometry
from nav_msgs.msg import Path
from scipy.spatial.transform import Rotation
from std_msgs.msg import Header

from sonar_core.errors import InputError
from sonar_core.messages.decode import roll_pitch_yaw
from sonar_core.ping import Odometry
from sonar_core.pose import Pose

UNKNOWN_VARIANCE = 1e6
_X_Y_YAW = (0, 1, 5)
"""Their places in the covariance of a pose in three dimensions."""


def to_time(time_s: float) -> Time:
    return Time(sec=int(time_s // 1), nanosec=int(time_s % 1 * 1e9))


def to_header(time_s: float, frame_id: str) -> Header:
    return Header(stamp=to_time(time_s), frame_id=frame_id)


def to_pose(pose: Pose, z: float = 0.0) -> geometry.Pose:
    message = geometry.Pose()
    message.position.x = float(pose.x)
    message.position.y = float(pose.y)
    message.position.z = z
    message.orientation.z, message.orientation.w = math.sin(pose.yaw / 2), math.cos(pose.yaw / 2)
    return message


def from_pose(position: Any, orientation: Any) -> Pose:
    if not math.isfinite(position.x + position.y):
        raise InputError("position is not finite")
    _, _, yaw = roll_pitch_yaw(orientation)
    return Pose(position.x, position.y, yaw)


def with_covariance(pose: Pose, covariance: np.ndarray, z: float = 0.0) -> Any:
    """Depth, roll and pitch are not estimated, so their variances are huge."""
    full = np.eye(6) * UNKNOWN_VARIANCE
    full[np.ix_(_X_Y_YAW, _X_Y_YAW)] = covariance
    return geometry.PoseWithCovariance(pose=to_pose(pose, z), covariance=full.ravel())


def to_transform(header: Header, child: str, matrix: np.ndarray) -> geometry.TransformStamped:
    """`matrix` is 4 x 4."""
    message = geometry.TransformStamped(header=header, child_frame_id=child)
    x, y, z = matrix[:3, 3].tolist()
    message.transform.translation = geometry.Vector3(x=x, y=y, z=z)
    message.transform.rotation = _to_quaternion(Rotation.from_matrix(matrix[:3, :3]))
    return message


def to_attitude(odometry: Odometry) -> geometry.Quaternion:
    return _to_quaternion(Rotation.from_euler("ZYX", [odometry.yaw, odometry.pitch, odometry.roll]))


def _to_quaternion(turn: Rotation) -> geometry.Quaternion:
    x, y, z, w = turn.as_quat().tolist()
    return geometry.Quaternion(x=x, y=y, z=z, w=w)


def to_path(header: Header, points: np.ndarray, z: np.ndarray | None = None) -> Path:
    """The poses face along the path. Their stamps are 0, so Nav2 takes the newest transform."""
    east, north = np.gradient(points, axis=0).T if len(points) > 1 else np.zeros((2, len(points)))
    rows = np.c_[points, np.arctan2(north, east), np.zeros(len(points)) if z is None else z]
    timeless = Header(frame_id=header.frame_id)
    poses = [
        geometry.PoseStamped(header=timeless, pose=to_pose(Pose(x, y, yaw), height))
        for x, y, yaw, height in rows.tolist()
    ]
    return Path(header=header, poses=poses)


def from_path(path: Path) -> np.ndarray:
    """(n, 2)"""
    return np.reshape(
        [(each.pose.position.x, each.pose.position.y) for each in path.poses], (-1, 2)
    )
