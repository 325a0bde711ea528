"""An action server whose goals are ended by calls, and so need no thread of their own."""

from collections.abc import Callable
from typing import Any

from rclpy.action import ActionServer, CancelResponse, GoalResponse

from sonar_core.ros.node import SonarNode


class Action:
    """`start` is given each goal while the node is active. The node must `end` every one."""

    def __init__(self, node: SonarNode, kind: Any, name: str, start: Callable[[Any], None]) -> None:
        self._endings: dict[bytes, tuple[Any, bool]] = {}
        self._server = ActionServer(
            node,
            kind,
            name,
            self._result,
            goal_callback=lambda _: GoalResponse.ACCEPT if node.active else GoalResponse.REJECT,
            handle_accepted_callback=lambda goal: node.attempt(name, lambda: start(goal)),
            cancel_callback=lambda _: CancelResponse.ACCEPT,
        )

    def end(self, goal: Any, result: Any, succeeded: bool) -> None:
        self._endings[bytes(goal.goal_id.uuid)] = result, succeeded
        goal.execute()

    def close(self) -> None:
        self._server.destroy()

    def _result(self, goal: Any) -> Any:
        result, succeeded = self._endings.pop(bytes(goal.goal_id.uuid))
        if succeeded:
            goal.succeed()
        elif goal.is_cancel_requested:
            goal.canceled()
        else:
            goal.abort()
        return result
