"""The vehicle as a follower should see it: level, and facing the way that it moves.

Nav2 takes its robot frame to point along the motion, and to lie in the plane of the path. A
vehicle's own frame does neither: it crabs in a current, and it rolls.
"""

import math

from sonar_core.continuity import is_jump
from sonar_core.course import Crab
from sonar_core.ping import Odometry
from sonar_core.pose import Pose

_MAX_CRAB = math.radians(45)
"""A vehicle that has stopped drifts any way, which says nothing of how it will move off."""


class Course:
    def __init__(self) -> None:
        self._crab = Crab()
        self._last: Odometry | None = None

    def update(self, odometry: Odometry, to_route: Pose | None) -> Pose:
        """In the odometry's frame. The crab is that on the route, which shows it without a DVL."""
        x, y, yaw = (to_route or Pose()) @ odometry.pose
        last, self._last = self._last, odometry._replace(x=x, y=y, yaw=yaw)
        if last and is_jump(last, self._last):
            self._crab = Crab()
        self._crab.update(self._last.pose)
        return odometry.pose @ Pose(yaw=min(max(self._crab.angle, -_MAX_CRAB), _MAX_CRAB))
