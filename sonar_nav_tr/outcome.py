"""How an order ends."""

from enum import StrEnum
from typing import NamedTuple


class Code(StrEnum):
    """The values of msg/RouteOutcome.msg."""

    ARRIVED = "arrived"
    STOPPED = "stopped"
    UNCONFIRMED = "unconfirmed"
    MISSED = "missed"
    NO_PROGRESS = "no_progress"
    UNCERTAIN = "uncertain"
    NO_FIX = "no_fix"
    NO_ODOMETRY = "no_odometry"
    FOLLOWER_FAILED = "follower_failed"
    PREEMPTED = "preempted"
    INTERRUPTED = "interrupted"


class Outcome(NamedTuple):
    code: Code
    cause: str

    @property
    def hands_over(self) -> bool:
        return self.code not in (Code.ARRIVED, Code.STOPPED)
