"""Keeps one FollowPath goal running, and tells the navigator how that goes."""

from collections.abc import Callable
from typing import Any

from action_msgs.msg import GoalStatus
from nav2_msgs.action import FollowPath
from nav_msgs.msg import Path
from rclpy.action import ActionClient

from sonar_core.ros.node import SonarNode
from sonar_nav_tr.navigator import Navigator
from sonar_nav_tr.outcome import Code

SERVER_WAIT_S, ANSWER_WAIT_S, RETRY_S, MAX_FAILURES = 30.0, 10.0, 1.0, 5
_SOUND_S = 20.0
"""A goal that ran this long before it failed starts the count afresh."""


class GoalSender:
    """Times are those of the odometry."""

    def __init__(self, node: SonarNode, navigator: Navigator) -> None:
        self._client, self._navigator = ActionClient(node, FollowPath, "follow_path"), navigator
        self._handle: Any = None
        self.cancel()

    def close(self) -> None:
        self.cancel()
        self._client.destroy()

    def cancel(self) -> None:
        if self._handle:
            self._handle.cancel_goal_async()
        self._handle = None
        self.forget()

    def forget(self) -> None:
        """Starts afresh, and leaves a running goal to be replaced without a stop."""
        self._key: range | None = None
        self._answered = True
        self._failures, self._now_s, self._sent_s, self._retry_s = 0, 0.0, 0.0, 0.0
        self._waiting_since_s: float | None = None

    def keep(self, key: range, path: Callable[[], Path], now_s: float) -> None:
        """Sends the path, unless the one for this key has been sent."""
        self._now_s = now_s
        if not self._client.server_is_ready():
            if self._waiting_since_s is None:
                self._waiting_since_s, self._key = now_s, None
            if now_s - self._waiting_since_s > SERVER_WAIT_S:
                self._give_up("there is no FollowPath server")
        elif self._waiting_since_s is not None:
            self._waiting_since_s = None
            self._navigator.goal_lost()
        elif key is not self._key and now_s >= self._retry_s:
            self._key, self._sent_s, self._answered = key, now_s, False
            future = self._client.send_goal_async(FollowPath.Goal(path=path()))
            future.add_done_callback(lambda done: self._on_response(key, done.result()))
        elif key is self._key and not self._answered and now_s - self._sent_s > ANSWER_WAIT_S:
            self._answered = True
            self._fail(key, "did not answer")

    def _on_response(self, key: range, handle: Any) -> None:
        self._answered |= key is self._key
        if not handle.accepted:
            self._fail(key, "rejected the path")
        elif self._key is None:  # Stopped while the goal was on its way.
            handle.cancel_goal_async()
        else:
            self._handle = handle
            handle.get_result_async().add_done_callback(
                lambda done: self._on_result(key, done.result())
            )

    def _on_result(self, key: range, outcome: Any) -> None:
        if key is not self._key:  # A goal that a newer one replaced ends as aborted.
            return
        self._handle = None
        if outcome.status == GoalStatus.STATUS_SUCCEEDED:
            self._navigator.goal_reached(key)
        elif outcome.status == GoalStatus.STATUS_CANCELED:
            self._give_up("somebody else cancelled the goal")
        else:
            self._fail(key, f"aborted with code {outcome.result.error_code}")

    def _fail(self, key: range, cause: str) -> None:
        if key is not self._key:
            return
        self._failures = 1 if self._now_s - self._sent_s > _SOUND_S else self._failures + 1
        self._retry_s = self._now_s + RETRY_S
        if self._failures >= MAX_FAILURES:
            self._give_up(f"the follower {cause}, {MAX_FAILURES} times running")
        else:
            self._navigator.goal_lost()

    def _give_up(self, cause: str) -> None:
        self._navigator.give_up(Code.FOLLOWER_FAILED, cause)
