"""Holds simulated time while a node is behind, so that a busy computer changes no result."""

import math
import time
from collections import deque
from typing import Any

from geometry_msgs.msg import PoseStamped

from sonar_auv.msg import DetectionArray, RouteMatch, RouteMode, SonarFrame
from sonar_core.messages.decode import seconds
from sonar_core.ros.node import LATCHED, SonarNode

_PATIENCE_S = 30.0
"""Of wall time. A node that is silent for longer is not waited for, until it answers again."""
_FRAMES_IN_HAND, _POSES_IN_HAND = 2, 1


class _Reader:
    """A node that answers each message of a topic with one of the same stamp."""

    def __init__(self, in_hand: int) -> None:
        self._in_hand = in_hand
        self._sent: deque[float] = deque(maxlen=in_hand + 1)
        self._sent_at_s, self._answered_s = 0.0, math.inf

    def expect(self, will_answer: bool) -> None:
        """From the next message on. Until told, it is expected to once it has."""
        self._sent.clear()
        self._answered_s = -math.inf if will_answer else math.inf

    def send(self, stamp_s: float) -> None:
        self._sent.append(stamp_s)
        self._sent_at_s = time.monotonic()

    def hear(self, answer: Any) -> None:
        self._answered_s = seconds(answer.header.stamp)

    def is_behind(self) -> bool:
        is_behind = sum(each > self._answered_s + 1e-3 for each in self._sent) > self._in_hand
        if is_behind and time.monotonic() - self._sent_at_s > _PATIENCE_S:
            self.expect(will_answer=False)
        return is_behind


class Pacer:
    def __init__(self, node: SonarNode) -> None:
        self._steering = _Reader(_POSES_IN_HAND)
        self._detecting, self._localizing = _Reader(_FRAMES_IN_HAND), _Reader(_FRAMES_IN_HAND)
        node.input(SonarFrame, "frames", self._on_frame, 20, queued=False)
        node.input(PoseStamped, "teach_repeat/course", self._steering.hear, queued=False)
        node.input(DetectionArray, "geohazards/detections", self._detecting.hear, queued=False)
        node.input(RouteMatch, "teach_repeat/match", self._localizing.hear, queued=False)
        node.input(RouteMode, "teach_repeat/mode", self._on_mode, LATCHED, queued=False)

    def sent_odometry(self, stamp_s: float) -> None:
        self._steering.send(stamp_s)

    def must_wait(self) -> bool:
        return any(each.is_behind() for each in (self._steering, self._detecting, self._localizing))

    def _on_mode(self, message: RouteMode) -> None:
        self._localizing.expect(message.mode in (RouteMode.REPEAT, RouteMode.RETURN_HOME))

    def _on_frame(self, message: SonarFrame) -> None:
        for each in (self._detecting, self._localizing):
            each.send(seconds(message.header.stamp))
