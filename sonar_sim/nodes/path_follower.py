"""A FollowPath server for the simulated vehicle, which behaves as Nav2's controller does."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from geometry_msgs.msg import Twist
from nav2_msgs.action import FollowPath
from nav_msgs.msg import Odometry
from tf2_msgs.msg import TFMessage

from sonar_core.messages.decode import seconds
from sonar_core.messages.transforms import TransformTree, rigid
from sonar_core.ros.action import Action
from sonar_core.ros.node import TF_STATIC, SonarNode
from sonar_core.ros.run import run
from sonar_core.settings import Settings, setting
from sonar_sim.pursuit import Pursuit

_TRANSFORM_WAIT_S = 2.0
_BODY = "base_link"


@dataclass(frozen=True)
class FollowerConfig(Settings):
    """The defaults are those of config/nav2.yaml."""

    speed_m_s: float = setting(1.8, "Cruising speed.", low=0.1, high=10)
    lookahead_m: float = setting(7.0, "How far along the path it aims.", low=0.5, high=100)
    goal_tolerance_m: float = setting(3.0, "A goal ends this near its last pose.", low=0.01)
    robot_frame: str = setting(
        "base_course", "The frame that it steers. Until that is on /tf, it steers base_link."
    )


class PathFollowerNode(SonarNode):
    """A new goal aborts the old one. When a goal ends it sends one zero, and then nothing."""

    NAME, CONFIGS = "path_follower", (FollowerConfig,)

    def setup(self) -> None:
        self._config, self._tree = self.settings(FollowerConfig), TransformTree()
        self._goal: Any = None
        self._unplaced_since_s: float | None = None
        self._command = self.output(Twist, "cmd_vel")
        self.input(Odometry, "odom", self._on_odometry, 10, 3, queued=False)
        self.input(TFMessage, "/tf", self._on_transforms, queued=False)
        self.input(TFMessage, "/tf_static", self._tree.add, TF_STATIC, queued=False)
        self._action = Action(self, FollowPath, "follow_path", self._start)

    def restart(self) -> None:
        self._stop(FollowPath.Result.NONE)

    def teardown(self) -> None:
        self._action.close()

    def _start(self, goal: Any) -> None:
        self._end(FollowPath.Result.NONE)
        self._goal, self._unplaced_since_s = goal, None
        places = (each.pose.position for each in goal.request.path.poses)
        path = np.array([(each.x, each.y, each.z) for each in places])
        if len(path) < 2 or not np.isfinite(path).all():
            self._stop(FollowPath.Result.INVALID_PATH)
        else:
            self._pursuit = Pursuit(path, self._config.lookahead_m, self._config.goal_tolerance_m)

    def _stop(self, code: int | None) -> None:
        if self._goal:
            self._command.publish(Twist())
        self._end(code)

    def _end(self, code: int | None) -> None:
        """None is success."""
        if self._goal:
            result = FollowPath.Result(error_code=code or 0)
            self._action.end(self._goal, result, succeeded=code is None)
        self._goal = None

    def _on_transforms(self, message: TFMessage) -> None:
        self._tree.add(message)
        for each in message.transforms:
            if each.child_frame_id == self._config.robot_frame != _BODY:
                self._steer(each.child_frame_id, seconds(each.header.stamp))

    def _on_odometry(self, message: Odometry) -> None:
        pose = message.pose.pose
        self._tree.link(message.header.frame_id, _BODY, rigid(pose.position, pose.orientation))
        if self._config.robot_frame == _BODY or self._config.robot_frame not in self._tree:
            self._steer(_BODY, seconds(message.header.stamp))

    def _steer(self, robot_frame: str, time_s: float) -> None:
        if not self._goal:
            return
        robot = self._tree.between(self._goal.request.path.header.frame_id, robot_frame)
        if self._goal.is_cancel_requested:
            self._stop(FollowPath.Result.NONE)
        elif robot is None:
            self._unplaced_since_s = self._unplaced_since_s or time_s
            if time_s - self._unplaced_since_s > _TRANSFORM_WAIT_S:
                self._stop(FollowPath.Result.TF_ERROR)
        elif self._pursuit.has_arrived(robot):
            self._stop(None)
        elif (curvature := self._pursuit.curvature(robot)) is None:
            self._stop(FollowPath.Result.INVALID_PATH)
        else:
            self._drive(curvature)

    def _drive(self, curvature: float) -> None:
        command, speed_m_s = Twist(), self._config.speed_m_s
        command.linear.x, command.angular.z = speed_m_s, speed_m_s * curvature
        self._goal.publish_feedback(
            FollowPath.Feedback(distance_to_goal=self._pursuit.remaining_m, speed=speed_m_s)
        )
        self._command.publish(command)


def main() -> None:
    run(PathFollowerNode)
