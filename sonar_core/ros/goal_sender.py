"""Keeps one FollowPath goal running, and tells its owner how that goes."""

import uuid
from collections.abc import Callable
from typing import Any, Protocol

from action_msgs.msg import GoalStatus, GoalStatusArray
from nav2_msgs.action import FollowPath
from nav_msgs.msg import Path
from rclpy.action import ActionClient
from rclpy.qos import DurabilityPolicy, QoSProfile
from unique_identifier_msgs.msg import UUID

from sonar_core.ros.node import SonarNode

SERVER_WAIT_S = 30.0
ANSWER_WAIT_S = 5.0
MAX_FAILURES = 5
_FIRST_RETRY_S = 1.0
"""It doubles with each failure, since a server that is starting rejects every goal."""
_SILENCE_S = 3.0
"""A server that was restarted has lost its goal, and only the silence of its feedback shows it."""
_MUTE_SERVER_S = 30.0
"""The same, for a server that has never given feedback."""
_SOUND_S = 20.0
"""A goal that ran this long before it failed starts the count afresh."""
_STATUS_QOS = QoSProfile(depth=20, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class Owner(Protocol):
    def goal_reached(self, leg: range) -> None: ...

    def goal_lost(self) -> None:
        """The next leg that it keeps should be a new one, from where the vehicle is."""

    def follower_failed(self, cause: str) -> None: ...

    def follower_taken(self) -> None:
        """Somebody else has sent a goal. It must keep no more legs."""


class GoalSender:
    """Times are those of the odometry."""

    def __init__(self, node: SonarNode, owner: Owner) -> None:
        self._client = ActionClient(node, FollowPath, "follow_path")
        self._owner = owner
        self._handle: Any = None
        self._silence_s = _MUTE_SERVER_S
        self.cancel()
        status = "follow_path/_action/status"
        node.input(GoalStatusArray, status, self._on_status, _STATUS_QOS, queued=False)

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
        self._leg: range | None = None
        self._answered = True
        self._running = False
        self._failures = 0
        self._now_s = self._sent_s = self._heard_s = self._retry_s = 0.0
        self._waiting_since_s: float | None = None
        self._sent: set[bytes] = set()
        self._earlier: set[bytes] | None = None
        """The goals that the server knew when it took the first of those."""

    def keep(self, leg: range, path: Callable[[], Path], now_s: float) -> None:
        """Sends the path, unless the one for this very leg has been sent."""
        self._now_s = now_s
        if not self._client.server_is_ready():
            self._wait_for_server()
        elif self._waiting_since_s is not None:
            self._waiting_since_s = None
            self._owner.goal_lost()
        elif leg is not self._leg:
            if now_s >= self._retry_s:
                self._send(leg, path())
        elif not self._answered and now_s - self._sent_s > ANSWER_WAIT_S:
            self._fail(leg, "did not answer")
        elif self._running and now_s - self._heard_s > self._silence_s:
            self._fail(leg, "fell silent")

    def _wait_for_server(self) -> None:
        if self._waiting_since_s is None:
            self._waiting_since_s = self._now_s
            self._leg = None
        if self._now_s - self._waiting_since_s > SERVER_WAIT_S:
            self._owner.follower_failed("there is no FollowPath server")

    def _send(self, leg: range, path: Path) -> None:
        self._leg = leg
        self._sent_s = self._now_s
        self._answered = self._running = False
        name = uuid.uuid4().bytes
        self._sent.add(name)
        future = self._client.send_goal_async(
            FollowPath.Goal(path=path), self._on_feedback, UUID(uuid=list(name))
        )
        future.add_done_callback(lambda done: self._on_response(leg, done.result()))

    def _on_response(self, leg: range, handle: Any) -> None:
        if not handle.accepted:
            self._fail(leg, "rejected the path")
        elif self._leg is None:  # Stopped while the goal was on its way.
            handle.cancel_goal_async()
        else:
            self._handle = handle
            self._heard_s = self._now_s
            if leg is self._leg:
                self._answered = self._running = True
            handle.get_result_async().add_done_callback(
                lambda done: self._on_result(leg, done.result())
            )

    def _on_feedback(self, _: Any) -> None:
        self._heard_s = self._now_s
        self._silence_s = _SILENCE_S

    def _on_status(self, message: GoalStatusArray) -> None:
        """A goal that another replaces is aborted like any that fails. Only this list tells."""
        goals = {bytes(each.goal_info.goal_id.uuid) for each in message.status_list}
        if self._earlier is None:
            self._earlier = goals if goals & self._sent else None
        elif goals - self._earlier - self._sent:
            self._handle = None
            self.forget()
            self._owner.follower_taken()

    def _on_result(self, leg: range, outcome: Any) -> None:
        if leg is not self._leg or not self._running:  # A newer goal has replaced it.
            return
        self._handle = None
        self._running = False
        if outcome.status == GoalStatus.STATUS_SUCCEEDED:
            self._owner.goal_reached(leg)
        elif outcome.status == GoalStatus.STATUS_CANCELED:
            self._owner.follower_failed("somebody else cancelled the goal")
        else:
            self._fail(leg, f"aborted with code {outcome.result.error_code}")

    def _fail(self, leg: range, cause: str) -> None:
        if leg is not self._leg:
            return
        self._answered = True
        self._running = False
        self._failures = 1 if self._now_s - self._sent_s > _SOUND_S else self._failures + 1
        self._retry_s = self._now_s + _FIRST_RETRY_S * 2 ** (self._failures - 1)
        if self._failures >= MAX_FAILURES:
            self._owner.follower_failed(f"the follower {cause}, {MAX_FAILURES} times running")
        else:
            self._owner.goal_lost()
