"""From the localizer's fixes and odometry to the pose and path that a follower needs."""

import math

import numpy as np

from sonar_core.course import Crab
from sonar_core.ping import Odometry
from sonar_core.pose import Pose
from sonar_nav_tr.config import GuidanceConfig, LocalizerConfig
from sonar_nav_tr.correction import is_jump, slewed
from sonar_nav_tr.hypothesis import Position
from sonar_nav_tr.planner import SPACING_M, Waypoints, plan
from sonar_nav_tr.route import Route

_SEARCH_POINTS = 15
_GOAL_CLEARANCE_M = 8.0
_NEXT_LEG_POINTS = 20
LEG_POINTS = 2000
"""A longer goal would take seconds to send, and the pose would go stale meanwhile."""


class Guidance:
    """Quick enough to run on every odometry message, however far the localizer lags."""

    def __init__(self, config: GuidanceConfig, drift: LocalizerConfig) -> None:
        self._config, self._drift = config, drift
        self.position: Position | None = None
        self.transform: Pose | None = None
        """The frame of the odometry that it is given, in the route frame."""
        self.pose = Pose(*[math.nan] * 3)
        self.covariance = np.full((3, 3), np.nan)
        self._odometry: Odometry | None = None
        self._route: Route | None = None
        self._crab = Crab()
        self.stop()

    def follow(self, route: Route, home: bool) -> None:
        """The path appears with the next odometry that has a position."""
        self.stop()
        self._route, self._home = route, home

    def stop(self) -> None:
        self._route = None
        self.handover = ""
        """Why the vehicle's supervisor should take over. It stays until the next order."""
        self._unplaced_m = 0.0
        self.replan()

    def replan(self) -> None:
        self.path: Waypoints | None = None
        self.leg: range | None = None
        """The part of the path to send as a goal now."""
        self.progress = 0

    def update(self, odometry: Odometry) -> None:
        last, self._odometry = self._odometry or odometry, odometry
        self._crab.update(odometry.pose)
        if (position := self.position) is None:
            self.transform = None
            self._unplaced_m += last.pose.distance(odometry.pose)
            self._check(0.0, self._unplaced_m)
            return
        hypothesis, at = position
        target = hypothesis.pose @ at.inverse()
        if self.transform is None or is_jump(self.transform, target, odometry.pose):
            self.transform = target
            self.replan()
        duration_s = min(max(odometry.time_s - last.time_s, 0), 1)
        self.transform = slewed(self.transform, target, odometry.pose, duration_s, self._config)
        self.pose = self.transform @ odometry.pose
        now = hypothesis.moved(at.inverse() @ odometry.pose, self._drift)
        owed = now.offset_from(self.pose)
        self.covariance = now.covariance + np.outer(owed, owed)
        self._check(now.sigma_m, now.blind_m)
        if self._route:
            self._advance(self._route, hypothesis.node)

    def _advance(self, route: Route, node: int) -> None:
        if self.path is None:
            start = self.pose._replace(yaw=self.pose.yaw + self._crab.angle)
            self.path = plan(route, start, node, self._home, self._config)
        near = slice(self.progress, self.progress + _SEARCH_POINTS)
        distances = np.hypot(self.path.x[near] - self.pose.x, self.path.y[near] - self.pose.y)
        self.progress += int(distances.argmin())
        # The next leg goes out before this one ends, since Nav2 stops at the end of a goal.
        if self.leg is None or self.leg.stop < min(
            self.progress + _NEXT_LEG_POINTS, len(self.path.x)
        ):
            end = _leg_end(self.path.points, self.progress)
            if self.leg is None or end > self.leg.stop:
                self.leg = range(self.progress, end)
        if distances.min() > 3 * self._config.min_turn_radius:
            self.replan()

    def _check(self, sigma_m: float, blind_m: float) -> None:
        if self._route is None or self.handover:
            return
        if sigma_m > self._config.handover_sigma_m:
            self.handover = f"the position is uncertain by {sigma_m:.0f} m"
        elif blind_m > self._config.handover_distance_m:
            self.handover = f"no fix for {blind_m:.0f} m"


def _leg_end(points: np.ndarray, start: int) -> int:
    """Nav2 ends a goal near its last pose, so a leg must not pass near its own end earlier."""
    lead_in = math.ceil(2.5 * _GOAL_CLEARANCE_M / SPACING_M)
    for end in range(min(len(points), start + LEG_POINTS), start + lead_in, -5):
        earlier = points[start : end - lead_in]
        if np.hypot(*(earlier - points[end - 1]).T).min() > _GOAL_CLEARANCE_M:
            return end
    return min(len(points), start + lead_in)
