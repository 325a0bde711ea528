"""The links of /tf, without tf2_ros. rclpy's and rosbags' messages both fit."""

from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from sonar_core.errors import InputError
from sonar_core.pose import Pose

NED_FROM_ENU = np.array([[0.0, 1, 0, 0], [1, 0, 0, 0], [0, 0, -1, 0], [0, 0, 0, 1]])
"""It is its own inverse."""


def rigid(position: Any, orientation: Any) -> np.ndarray:
    """4 x 4, from a message's position and quaternion."""
    quaternion = orientation.x, orientation.y, orientation.z, orientation.w
    matrix = np.eye(4)
    matrix[:3, 3] = position.x, position.y, position.z
    if not np.isfinite(matrix).all() or not 0 < np.linalg.norm(quaternion) < np.inf:
        raise InputError("a transform is not finite, or has no rotation")
    matrix[:3, :3] = Rotation.from_quat(quaternion).as_matrix()
    return matrix


def level(pose: Pose, z: float = 0.0) -> np.ndarray:
    """4 x 4, with no roll or pitch."""
    matrix = np.eye(4)
    matrix[:2, :2] = pose.matrix()[:2, :2]
    matrix[:3, 3] = pose.x, pose.y, z
    return matrix


class TransformTree:
    """The latest link from each frame to its parent."""

    def __init__(self) -> None:
        self._links: dict[str, tuple[str, np.ndarray]] = {}

    def __contains__(self, frame: str) -> bool:
        return frame in self._links

    def add(self, message: Any) -> None:
        """A TFMessage."""
        for each in message.transforms:
            matrix = rigid(each.transform.translation, each.transform.rotation)
            self.link(each.header.frame_id, each.child_frame_id, matrix)

    def link(self, parent: str, child: str, matrix: np.ndarray) -> None:
        self._links[child.lstrip("/")] = parent.lstrip("/"), matrix

    def between(self, target: str, source: str) -> np.ndarray | None:
        """4 x 4, which takes points from `source` to `target`. None if nothing joins them."""
        above_target = self._ancestors(target.lstrip("/"))
        for frame, from_source in self._ancestors(source.lstrip("/")).items():
            if frame in above_target:
                return np.linalg.solve(above_target[frame], from_source)
        return None

    def _ancestors(self, frame: str) -> dict[str, np.ndarray]:
        """The frame in itself and in each frame above it, nearest first."""
        found = {}
        matrix = np.eye(4)
        while frame not in found:
            found[frame] = matrix
            if frame in self._links:
                frame, link = self._links[frame]
                matrix = link @ matrix
        return found
