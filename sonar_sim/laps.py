"""Notices when the vehicle has flown a whole circle."""

import math

import numpy as np

from sonar_core.pose import Pose, wrap

_MAX_RADIUS_M = 60.0
_ROUNDNESS = 0.12


class Laps:
    def __init__(self) -> None:
        self._poses: list[tuple[float, ...]] = []
        self._turned = [0.0]

    def add(self, true: Pose, reckoned: Pose) -> tuple[Pose, Pose, float] | None:
        """When a circle closes: its true and reckoned centres, each on its axes, and its radius."""
        if self._poses:
            self._turned.append(self._turned[-1] + wrap(true.yaw - self._poses[-1][2]))
        self._poses.append((*true, *reckoned[:2]))
        whole = np.flatnonzero(
            np.abs(np.subtract(self._turned, self._turned[-1])) > 0.96 * math.tau
        )
        start = int(whole[-1]) if len(whole) else max(len(self._poses) - 2000, 0)
        del self._poses[:start], self._turned[:start]
        if not len(whole):
            return None
        places = np.array(self._poses)
        centre = places.mean(axis=0)
        radii = np.hypot(*(places[:, :2] - centre[:2]).T)
        if radii.mean() > _MAX_RADIUS_M or radii.std() > _ROUNDNESS * radii.mean():
            return None
        self._poses, self._turned = [], [0.0]
        return (
            Pose(centre[0], centre[1], true.yaw - reckoned.yaw),
            Pose(*centre[3:]),
            float(radii.mean()),
        )
