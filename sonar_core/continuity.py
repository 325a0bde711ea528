"""Odometry with its jumps taken out: a fix or a reset moves the frame, not the vehicle."""

import math
from collections import deque

from sonar_core.frame import Frame
from sonar_core.ping import MAX_SPEED_M_S, Odometry
from sonar_core.pose import Pose, wrap

_SLACK_M = 2.0
_TURN_SLACK = math.radians(15)
"""A step may be this much further, or turn this much more, than its time allows."""
_MAX_TURN_RATE = math.radians(90)
"""In radians a second."""
_JUMPS_KEPT = 100


def is_jump(a: Odometry, b: Odometry) -> bool:
    """No vehicle could have got from one to the other."""
    duration_s = b.time_s - a.time_s
    too_far = math.hypot(b.x - a.x, b.y - a.y) > _SLACK_M + MAX_SPEED_M_S * duration_s
    return too_far or abs(wrap(b.yaw - a.yaw)) > _TURN_SLACK + _MAX_TURN_RATE * duration_s


class Continuity:
    def __init__(self, last: Odometry | None = None, offset: Pose | None = None) -> None:
        self.last = last
        self._velocity = (0.0, 0.0)
        self._offsets = deque([(-math.inf, offset or Pose())], maxlen=_JUMPS_KEPT)
        """From each time on, the odometry's frame in the unbroken one."""

    @property
    def offset(self) -> Pose:
        return self._offsets[-1][1]

    def update(self, odometry: Odometry) -> Odometry:
        """In the unbroken frame. Across a jump, the vehicle is taken to have held its velocity."""
        last = self.last
        self.last = odometry
        if last and (duration_s := odometry.time_s - last.time_s) > 0:
            if is_jump(last, odometry):
                reckoned = last.pose @ Pose(*(each * duration_s for each in self._velocity))
                offset = self.offset @ reckoned @ odometry.pose.inverse()
                self._offsets.append((last.time_s + duration_s / 2, offset))
            else:
                step = last.pose.inverse() @ odometry.pose
                self._velocity = step.x / duration_s, step.y / duration_s
        x, y, yaw = self.offset @ odometry.pose
        return odometry._replace(x=x, y=y, yaw=yaw)

    def place(self, frame: Frame) -> Frame:
        """A frame, which may be older than the latest jump, in the unbroken frame."""
        offsets = list(self._offsets)
        earlier = [offset for since_s, offset in offsets if since_s <= frame.time_s]
        offset = earlier[-1] if earlier else offsets[0][1]
        return frame if offset == Pose() else frame.moved(offset)
