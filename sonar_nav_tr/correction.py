"""The transform from odometry to the route, as the controller is given it."""

import math

from sonar_core.pose import Pose, wrap
from sonar_nav_tr.config import GuidanceConfig

JUMP_M, JUMP = 10.0, math.radians(20)
"""A larger change is a new position, not a correction: it is made at once, with a new path."""


def slewed(
    current: Pose, target: Pose, odometry: Pose, duration_s: float, config: GuidanceConfig
) -> Pose:
    """`current` moved towards `target`, so that the vehicle's pose changes at a limited rate."""
    now, wanted = current @ odometry, target @ odometry
    share = min(1.0, config.correction_m_s * duration_s / max(now.distance(wanted), 1e-9))
    limit = math.radians(config.correction_deg_s) * duration_s
    turn = min(max(wrap(wanted.yaw - now.yaw), -limit), limit)
    x, y = now.x + share * (wanted.x - now.x), now.y + share * (wanted.y - now.y)
    return Pose(x, y, now.yaw + turn) @ odometry.inverse()


def is_jump(current: Pose, target: Pose, odometry: Pose) -> bool:
    change = (current @ odometry).inverse() @ target @ odometry
    return math.hypot(change.x, change.y) > JUMP_M or abs(change.yaw) > JUMP
