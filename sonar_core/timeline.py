"""Puts one stream's messages in order of time, as far as their stamps can be believed."""

import math
from collections import Counter
from collections.abc import Hashable
from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T")

JUMP_S = 5.0
"""A stamp that is further than this from the last is a jump in time, or a mistake."""

_MAX_BUNCH, _BUNCH_S = 500, 1.0


class Timed(NamedTuple, Generic[T]):
    time_s: float
    item: T
    restarts: bool = False
    """Time has jumped back, as when a bag loops."""


class Timeline(Generic[T]):
    """Drops and counts what is duplicated or out of order.

    One wrong stamp must not end a mission, so a jump is held until the next message bears it out.
    """

    def __init__(self, name: str, dropped: Counter[str], longest_step_s: float = JUMP_S) -> None:
        self._name, self._dropped, self._longest_step_s = name, dropped, longest_step_s
        self._last_s: float | None = None
        self._doubted: Timed[T] | None = None
        self._contents: set[Hashable] = set()
        """Of the messages with the last stamp."""

    def add(self, time_s: float, item: T, content: Hashable = None) -> list[Timed[T]]:
        """What can now be used. A message with the same stamp and `content` is a duplicate."""
        released = []
        step_s = 0.0 if self._last_s is None else time_s - self._last_s
        if (doubted := self._doubted) is not None:
            self._doubted = None
            if self._last_s is not None and self._bears_out(doubted.time_s - self._last_s, step_s):
                released = [doubted._replace(restarts=doubted.time_s < self._last_s)]
                self._last_s, self._contents, step_s = (
                    doubted.time_s,
                    set(),
                    time_s - doubted.time_s,
                )
            else:
                self._dropped[f"{self._name}: out of order"] += 1
        if not -JUMP_S <= step_s <= self._longest_step_s:
            self._doubted = Timed(time_s, item)
        elif step_s < 0:
            self._dropped[f"{self._name}: out of order"] += 1
        elif step_s == 0 and content in self._contents:
            self._dropped[f"{self._name}: duplicated"] += 1
        else:
            if step_s or len(self._contents) > _MAX_BUNCH:
                self._contents = set()
            self._contents.add(content)
            self._last_s = time_s
            released.append(Timed(time_s, item))
        return released

    def resume(self, time_s: float) -> None:
        """As if a message with this stamp had just come."""
        self._last_s = time_s

    @staticmethod
    def _bears_out(jump_s: float, step_s: float) -> bool:
        return jump_s <= step_s < (math.inf if jump_s > 0 else min(-JUMP_S, jump_s / 2))


class Spreader(Generic[T]):
    """Some drivers stamp to the whole second. Messages that share a stamp are spread over it."""

    def __init__(self) -> None:
        self._stamp_s = math.nan
        self._bunch: list[T] = []

    def add(self, timed: Timed[T]) -> list[Timed[T]]:
        if timed.time_s == self._stamp_s and len(self._bunch) < _MAX_BUNCH:
            self._bunch.append(timed.item)
            return []
        spread = self.flush(_BUNCH_S if timed.restarts else timed.time_s - self._stamp_s)
        self._stamp_s = timed.time_s
        return [*spread, timed]

    def flush(self, span_s: float = _BUNCH_S) -> list[Timed[T]]:
        bunch, self._bunch = self._bunch, []
        step_s = min(span_s, _BUNCH_S) / (len(bunch) + 1)
        return [Timed(self._stamp_s + i * step_s, item) for i, item in enumerate(bunch, 1)]
