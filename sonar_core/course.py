"""The course over the ground, from odometry that gives only the heading."""

import math

from sonar_core.pose import Pose, wrap

_SMOOTHING_M = 2.0
"""The angle follows what is measured over about this much travel."""


class Crab:
    """The angle between heading and course, which a current opens, from successive poses."""

    def __init__(self) -> None:
        self.angle = 0.0
        self._last: Pose | None = None

    def update(self, pose: Pose) -> None:
        step = (self._last or pose).inverse() @ pose
        self._last = pose
        moved_m = math.hypot(step.x, step.y)
        if step.x > 0:
            measured = math.atan2(step.y, step.x) - step.yaw / 2
            self.angle += wrap(measured - self.angle) * min(moved_m / _SMOOTHING_M, 1.0)
