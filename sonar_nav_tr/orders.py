"""The orders that a navigator takes, and the record of how the latest one stands."""

from enum import StrEnum
from typing import NamedTuple

from sonar_nav_tr.outcome import Outcome
from sonar_nav_tr.planner import Waypoints


class Mode(StrEnum):
    IDLE = "idle"
    TEACH = "teach"
    REPEAT = "repeat"
    RETURN_HOME = "return_home"


class Goal(NamedTuple):
    """What a follower should fly now. It is a new goal when `leg` is a new object."""

    path: Waypoints
    leg: range


class Orders:
    """One order runs at a time, and only its first outcome counts."""

    def __init__(self) -> None:
        self.mode = Mode.IDLE
        self.order = Mode.IDLE
        """The latest order, which `outcome` is of."""
        self.orders_given = 0
        """Of every kind, so that one that changes nothing else can be told from none."""
        self.outcome: Outcome | None = None
        """None until that order has ended."""
        self.replaced: Mode | None = None
        """The order that was still running when the latest came, and so was stopped."""
        self.handover = ""
        """Why the vehicle's supervisor should take over. It stays until the next order."""

    @property
    def is_guiding(self) -> bool:
        return self.mode in (Mode.REPEAT, Mode.RETURN_HOME) and self.outcome is None

    @property
    def _has_order(self) -> bool:
        return self.mode != Mode.IDLE and self.outcome is None

    def _begin(self, mode: Mode) -> None:
        self.replaced = self.order if self._has_order else None
        self.mode = self.order = mode
        self.orders_given += 1
        self.outcome, self.handover = None, ""

    def _end(self, outcome: Outcome) -> None:
        if self._has_order:
            self.outcome = outcome
            self.handover = outcome.cause if outcome.hands_over else ""
