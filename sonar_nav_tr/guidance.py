"""From the localizer's fixes and odometry to the pose and path that a follower needs."""

import math

import numpy as np

from sonar_core.course import Crab
from sonar_core.ping import Odometry
from sonar_core.pose import Pose, wrap
from sonar_nav_tr.config import GuidanceConfig, LocalizerConfig
from sonar_nav_tr.correction import is_jump, slewed
from sonar_nav_tr.planner import SPACING_M, Waypoints, plan
from sonar_nav_tr.position import Position
from sonar_nav_tr.route import Route
from sonar_nav_tr.unknowns import pose_variances

_SEARCH_POINTS = 15
_GOAL_CLEARANCE_M = 8.0
_LEAD_IN_M = 2.5 * _GOAL_CLEARANCE_M
"""The end of a leg, which may be near its last pose."""
_NEXT_LEG_POINTS, _LEG_STEP_POINTS = 20, 5
_OFF_PATH_RADII = 3
"""A vehicle that is this many turn radii from its path is given a new one."""
_TEACHING_COVARIANCE = pose_variances(0.1, 0.06)
LEG_POINTS = 2000
"""A longer goal would take seconds to send, and the pose would go stale meanwhile."""


class Guidance:
    """Quick enough to run on every odometry message, however far the localizer lags."""

    def __init__(self, config: GuidanceConfig, drift: LocalizerConfig) -> None:
        self.config, self._drift = config, drift
        self.position: Position | None = None
        """The localizer's latest, dead-reckoned up to the latest odometry."""
        self.transform: Pose | None = None
        """The frame of the odometry that it is given, in the route frame."""
        self.pose = Pose(*[math.nan] * 3)
        self.covariance = np.full((3, 3), np.nan)
        self.has_jumped = False
        """The latest odometry brought a new position, and not a correction."""
        self._odometry: Odometry | None = None
        self._news: Position | None = None
        self._target = Pose()
        self._crab = Crab()
        self.stop()

    def follow(self, home: bool) -> None:
        """The path appears with the next odometry that has a position."""
        self._home: bool | None = home
        self.replan()

    def stop(self) -> None:
        self._home = None
        self.replan()

    def replan(self) -> None:
        self.path: Waypoints | None = None
        self.leg: range | None = None
        """The part of the path to send as a goal now."""
        self.progress = 0

    def correct(self, position: Position | None) -> None:
        """It takes effect with the next odometry."""
        self._news = position
        if position is None:
            self.position = self.transform = None

    @property
    def remaining_m(self) -> float:
        return (len(self.path.x) - 1 - self.progress) * SPACING_M if self.path else math.inf

    @property
    def has_passed_end(self) -> bool:
        if not self.path or self.remaining_m > SPACING_M:
            return False
        before, end = self.path.points[-2:]
        return bool((self.pose[:2] - end) @ (end - before) >= 0)

    def teach(self, odometry: Odometry) -> None:
        """While a route is being taught, its frame is the odometry's."""
        self._odometry, self.transform = odometry, Pose()
        self.pose, self.covariance = odometry.pose, _TEACHING_COVARIANCE
        self._crab.update(self.pose)

    def update(self, odometry: Odometry, route: Route | None) -> None:
        last, self._odometry = self._odometry or odometry, odometry
        news, self._news = self._news, None
        if route is None:
            return
        if news:
            self.position, self._target = self._reckoned(news, last, route)
        if self.position is None:
            return
        self.has_jumped = False
        if self.transform is None or is_jump(self.transform, self._target, last.pose):
            self.transform, self._crab, self.has_jumped = self._target, Crab(), True
            self.replan()
        # What the current does is motion, not a correction, so it is passed on in full.
        owed = self._target.inverse() @ self.transform
        self.position = self.position.moved(odometry.pose, odometry.time_s, route, self._drift)
        pose, covariance = self.position.on_route(route, self._drift)
        self._target = pose @ odometry.pose.inverse()
        duration_s = min(max(odometry.time_s - last.time_s, 0), 1)
        self.transform = slewed(
            self._target @ owed, self._target, odometry.pose, duration_s, self.config
        )
        self.pose = self.transform @ odometry.pose
        lag = np.array([pose.x - self.pose.x, pose.y - self.pose.y, wrap(pose.yaw - self.pose.yaw)])
        self.covariance = covariance + np.outer(lag, lag)
        self._crab.update(self.pose)
        if self._home is not None:
            self._advance(route, self.position.belief.node, self._home)

    def _reckoned(self, news: Position, last: Odometry, route: Route) -> tuple[Position, Pose]:
        """A position brought up to some odometry, and the transform that it calls for."""
        position = news.moved(last.pose, last.time_s, route, self._drift)
        return position, position.belief.on_route(route)[0] @ last.pose.inverse()

    def _advance(self, route: Route, node: int, home: bool) -> None:
        if self.path is None:
            start = self.pose._replace(yaw=self.pose.yaw + self._crab.angle)
            self.path = plan(route, start, node, home, self.config)
        near = slice(self.progress, self.progress + _SEARCH_POINTS)
        distances = np.hypot(self.path.x[near] - self.pose.x, self.path.y[near] - self.pose.y)
        self.progress += int(distances.argmin())
        # The next leg goes out before this one ends, since Nav2 stops at the end of a goal.
        needed = min(self.progress + _NEXT_LEG_POINTS, len(self.path.x))
        if self.leg is None or self.leg.stop < needed:
            end = _leg_end(self.path.points, self.progress)
            if self.leg is None or end > self.leg.stop:
                self.leg = range(self.progress, end)
        if distances.min() > _OFF_PATH_RADII * self.config.min_turn_radius:
            self.replan()


def _leg_end(points: np.ndarray, start: int) -> int:
    """Nav2 ends a goal near its last pose, so a leg must not pass near its own end earlier."""
    lead_in = math.ceil(_LEAD_IN_M / SPACING_M)
    for end in range(min(len(points), start + LEG_POINTS), start + lead_in, -_LEG_STEP_POINTS):
        earlier = points[start : end - lead_in]
        if np.hypot(*(earlier - points[end - 1]).T).min() > _GOAL_CLEARANCE_M:
            return end
    return min(len(points), start + lead_in)
