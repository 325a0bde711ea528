"""The navigator's goals, sent to the follower."""

from functools import partial

import numpy as np
from nav_msgs.msg import Path

from sonar_core.ping import Odometry
from sonar_core.ros.geometry import to_header, to_path
from sonar_core.ros.goal_sender import GoalSender
from sonar_core.ros.node import SonarNode
from sonar_nav_tr.navigator import Navigator
from sonar_nav_tr.orders import Goal
from sonar_nav_tr.outcome import Code

RUN_OUT_M = 4
"""Nav2 stops its goal tolerance short of a path's end. So the last goal runs on past the end of the
route, and is cancelled as the vehicle passes it."""


class Goals:
    def __init__(self, node: SonarNode, navigator: Navigator, route_frame: str) -> None:
        self._navigator, self._route_frame = navigator, route_frame
        self.sender = GoalSender(node, self)

    def keep(self, odometry: Odometry) -> None:
        if goal := self._navigator.goal:
            self.sender.keep(goal.leg, partial(self._path, goal, odometry), odometry.time_s)

    def goal_reached(self, leg: range) -> None:
        self._navigator.goal_reached(leg)

    def goal_lost(self) -> None:
        self._navigator.goal_lost()

    def follower_failed(self, cause: str) -> None:
        self._navigator.give_up(Code.FOLLOWER_FAILED, cause)

    def follower_taken(self) -> None:
        self._navigator.give_up(Code.PREEMPTED, "somebody else sent the follower a goal")

    def _path(self, goal: Goal, odometry: Odometry) -> Path:
        """From the vehicle on. It starts at the vehicle's depth, and rises as the route does."""
        ahead = slice(min(self._navigator.guidance.progress, goal.leg.stop - 2), goal.leg.stop)
        points, depth_m = goal.path.points[ahead], goal.path.depth_m[ahead]
        z = odometry.z - np.nan_to_num(depth_m - depth_m[0])
        if goal.leg.stop == len(goal.path.x):
            points = np.r_[points, _run_out(points)]
            z = np.pad(z, (0, RUN_OUT_M), "edge")
        return to_path(to_header(odometry.time_s, self._route_frame), points, z)


def _run_out(points: np.ndarray) -> np.ndarray:
    """(RUN_OUT_M, 2): a point a metre, straight on from the last."""
    east, north = points[-1] - points[-2]
    course = np.arctan2(north, east)
    return points[-1] + np.outer(np.arange(1, RUN_OUT_M + 1), [np.cos(course), np.sin(course)])
