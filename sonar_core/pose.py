"""Poses in the plane: metres, and radians anticlockwise from +x."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike


def wrap(angle: float) -> float:
    """The same angle between -pi and pi."""
    return math.remainder(angle, math.tau)


class Pose(NamedTuple):
    x: float = 0.0
    y: float = 0.0
    yaw: float = 0.0

    def __matmul__(self, other: "Pose") -> "Pose":
        """`other`, which is given in this pose's frame, in the frame that this pose is given in."""
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        return Pose(
            self.x + cos * other.x - sin * other.y,
            self.y + sin * other.x + cos * other.y,
            wrap(self.yaw + other.yaw),
        )

    def inverse(self) -> "Pose":
        return Pose(0.0, 0.0, -self.yaw) @ Pose(-self.x, -self.y, 0.0)

    def distance(self, other: "Pose") -> float:
        return math.hypot(self.x - other.x, self.y - other.y)

    def matrix(self) -> np.ndarray:
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        return np.array([[cos, -sin, self.x], [sin, cos, self.y], [0.0, 0.0, 1.0]])

    def apply(self, points: ArrayLike) -> np.ndarray:
        """Points (..., 2) from this pose's frame into the frame that it is given in."""
        return transform(self.matrix(), points)


def transform(matrix: np.ndarray, points: ArrayLike) -> np.ndarray:
    """Points (..., 2) through a 2 x 3 or 3 x 3 affine matrix."""
    return np.asarray(points, float) @ matrix[:2, :2].T + matrix[:2, 2]
