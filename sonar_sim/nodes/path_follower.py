"""A FollowPath server for the simulated vehicle, in place of Nav2's controller."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from geometry_msgs.msg import Twist
from nav2_msgs.action import FollowPath
from nav_msgs.msg import Odometry
from rclpy.action import ActionServer, CancelResponse, GoalResponse
from tf2_msgs.msg import TFMessage

from sonar_core.messages.decode import decode_odometry, seconds
from sonar_core.pose import Pose
from sonar_core.ros.geometry import from_path, from_pose
from sonar_core.ros.node import SonarNode
from sonar_core.ros.run import run
from sonar_core.settings import Settings, setting
from sonar_sim.follower import Follower

_TRANSFORM_WAIT_S = 2.0


@dataclass(frozen=True)
class FollowerConfig(Settings):
    speed_m_s: float = setting(1.8, "Cruising speed.", low=0.1, high=10)
    lookahead_m: float = setting(5.0, "How far along the path it aims.", low=0.5, high=100)


class PathFollowerNode(SonarNode):
    """As in Nav2, a new goal aborts the old one, and the speed is 0 when there is none."""

    NAME, CONFIGS = "path_follower", (FollowerConfig,)

    def setup(self) -> None:
        self._config = self.settings(FollowerConfig)
        self._links: dict[tuple[str, str], Pose] = {}
        self._goal: Any = None
        self._since_s: float | None = None
        self._endings: dict[bytes, int | None] = {}
        self._command = self.output(Twist, "cmd_vel")
        self.input(Odometry, "odom", self._on_odometry, 10, 3, queued=False)
        self.input(TFMessage, "/tf", self._on_transforms, queued=False)
        self._server = ActionServer(
            self,
            FollowPath,
            "follow_path",
            self._result,
            goal_callback=self._judge,
            handle_accepted_callback=self._start,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
        )

    def restart(self) -> None:
        self._end(FollowPath.Result.UNKNOWN)

    def teardown(self) -> None:
        self._server.destroy()

    def _judge(self, request: Any) -> Any:
        points = from_path(request.path)
        usable = self.active and len(points) > 1 and np.isfinite(points).all()
        return GoalResponse.ACCEPT if usable else GoalResponse.REJECT

    def _start(self, goal: Any) -> None:
        self._end(FollowPath.Result.NONE)
        self._goal, self._since_s = goal, None
        self._follower = Follower(from_path(goal.request.path), self._config.lookahead_m)

    def _end(self, code: int | None) -> None:
        """None is success."""
        if self._goal:
            self._endings[bytes(self._goal.goal_id.uuid)] = code
            self._goal.execute()
        self._goal = None

    def _result(self, goal: Any) -> Any:
        code = self._endings.pop(bytes(goal.goal_id.uuid))
        if goal.is_cancel_requested:
            goal.canceled()
        elif code is None:
            goal.succeed()
        else:
            goal.abort()
        return FollowPath.Result(error_code=code or 0)

    def _on_transforms(self, message: TFMessage) -> None:
        for each in message.transforms:
            pose = from_pose(each.transform.translation, each.transform.rotation)
            self._links[each.header.frame_id, each.child_frame_id] = pose
            self._links[each.child_frame_id, each.header.frame_id] = pose.inverse()

    def _on_odometry(self, message: Odometry) -> None:
        command = Twist()
        if self._goal and self._goal.is_cancel_requested:
            self._end(FollowPath.Result.NONE)
        if self._goal and (pose := self._in_path_frame(message)):
            command.angular.z = self._follower.turn_rate(pose, self._config.speed_m_s)
            command.linear.x, left_m = self._config.speed_m_s, self._follower.remaining_m
            self._goal.publish_feedback(
                FollowPath.Feedback(distance_to_goal=left_m, speed=command.linear.x)
            )
            if left_m <= 0:
                self._end(None)
        self._command.publish(command if self._goal else Twist())

    def _in_path_frame(self, message: Odometry) -> Pose | None:
        odometry = decode_odometry(message, seconds(message.header.stamp))
        frames = self._goal.request.path.header.frame_id, message.header.frame_id
        if link := Pose() if frames[0] == frames[1] else self._links.get(frames):
            return link @ odometry.pose
        self._since_s = self._since_s or odometry.time_s
        if odometry.time_s - self._since_s > _TRANSFORM_WAIT_S:
            self._end(FollowPath.Result.TF_ERROR)
        return None


def main() -> None:
    run(PathFollowerNode)
