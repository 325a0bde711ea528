"""Puts one stream's messages in order of time, as far as their stamps can be believed."""

import math
from collections import Counter
from collections.abc import Hashable
from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T")

JUMP_S = 5.0
"""A stamp that is further than this from the last is a jump in time, or a mistake."""

_MAX_BUNCH = 500
"""The most messages that may share a stamp."""
_BUNCH_S = 1.0
"""The longest that they are spread over."""
_SAME_STAMP_S = 1e-3
_ODD_STEP_S = 0.25
_ODD_STEPS = 3
"""A step is odd if it is this much longer than that many of the step before."""
_FIRST_STEP_S = 60.0
"""A first stamp that is longer than this before the second is a mistake."""


class Timed(NamedTuple, Generic[T]):
    time_s: float
    item: T
    restarts: bool = False
    """Time has jumped back, as when a bag loops."""


class Timeline(Generic[T]):
    """Drops and counts what is duplicated or out of order.

    One wrong stamp must not end a mission, so a jump is held until the next message bears it out.
    """

    def __init__(
        self,
        name: str,
        dropped: Counter[str],
        longest_step_s: float = JUMP_S,
        jump_back_s: float = JUMP_S,
    ) -> None:
        self._name = name
        self._dropped = dropped
        self.longest_step_s = longest_step_s
        self._jump_back_s = jump_back_s
        self._last_s: float | None = None
        self._doubted: tuple[Timed[T], Hashable] | None = None
        self._contents: set[Hashable] = set()
        """Of the messages with the last stamp."""

    def add(self, time_s: float, item: T, content: Hashable = None) -> list[Timed[T]]:
        """What can now be used. A message with the same stamp and `content` is a duplicate."""
        released = self._settle_doubt(time_s)
        step_s = 0.0 if self._last_s is None else time_s - self._last_s
        if not -self._jump_back_s <= step_s <= self.longest_step_s:
            self._doubted = Timed(time_s, item), content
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

    def flush(self) -> list[Timed[T]]:
        """No message will come to bear out a jump. A short step forward is believed."""
        return self._settle_doubt(math.inf if self._doubts_short_step() else math.nan)

    def resume(self, time_s: float) -> None:
        """As if a message with this stamp had just come."""
        self._last_s = time_s

    def _doubts_short_step(self) -> bool:
        if self._doubted is None or self._last_s is None:
            return False
        return 0 < self._doubted[0].time_s - self._last_s <= JUMP_S

    def _settle_doubt(self, next_s: float) -> list[Timed[T]]:
        if self._doubted is None or self._last_s is None:
            return []
        (doubted, content) = self._doubted
        self._doubted = None
        jump_s = doubted.time_s - self._last_s
        latest_s = math.inf if jump_s > 0 else self._last_s + jump_s / 2
        if not doubted.time_s <= next_s <= latest_s:
            self._dropped[f"{self._name}: out of order"] += 1
            return []
        self._last_s = doubted.time_s
        self._contents = {content}
        return [doubted._replace(restarts=jump_s < 0)]


class Spreader(Generic[T]):
    """Some drivers stamp to the whole second. Messages that share a stamp are spread over it.

    One driver writes microseconds where nanoseconds belong. A second's stamps then differ, but
    all lie in its first millisecond, and their true times can be worked out.
    """

    def __init__(self) -> None:
        self._bunch: list[Timed[T]] = []
        self._sent = 0
        self._in_microseconds = False

    def add(self, timed: Timed[T]) -> list[Timed[T]]:
        span_s = timed.time_s - self._bunch[0].time_s if self._bunch else math.inf
        if 0 <= span_s < _SAME_STAMP_S and len(self._bunch) < _MAX_BUNCH:
            self._bunch.append(timed)
            return []
        spread = self.flush(_BUNCH_S if timed.restarts else span_s)
        self._bunch = [timed]
        if 0 < timed.time_s % 1 < _SAME_STAMP_S:
            return spread
        self._sent = 1
        return [*spread, timed]

    def flush(self, span_s: float = _BUNCH_S) -> list[Timed[T]]:
        bunch, sent = self._bunch, self._sent
        self._bunch = []
        self._sent = 0
        if len(bunch) == sent:
            return []
        fractions = [each.time_s % 1 for each in bunch]
        early = max(fractions) < _SAME_STAMP_S and span_s > _BUNCH_S - _SAME_STAMP_S
        self._in_microseconds = early and (self._in_microseconds or fractions[0] < fractions[-1])
        if self._in_microseconds:
            times = [bunch[0].time_s // 1 + 1000 * each for each in fractions]
        else:
            step_s = min(span_s, _BUNCH_S) / len(bunch)
            times = [bunch[0].time_s + index * step_s for index in range(len(bunch))]
        return [each._replace(time_s=s) for each, s in zip(bunch, times, strict=True)][sent:]


class Repair(Generic[T]):
    """All of time repair for one stream: wrong, repeated and bunched stamps, and clock resets.

    In a recording a reset is closed up, so that time runs on. Its streams then share `resets`,
    the seconds added after each one, and so stay in step. Without `resets` a reset is passed on.
    """

    def __init__(
        self,
        name: str,
        dropped: Counter[str],
        resets: list[float] | None = None,
        jump_back_s: float = JUMP_S,
    ) -> None:
        self._name = name
        self._dropped = dropped
        self._resets = resets
        self._timeline = Timeline[T](name, dropped, _ODD_STEP_S, jump_back_s)
        self._spreader = Spreader[T]()
        self._first: tuple[float, T, Hashable] | None = None
        self._started = False
        self._last_s = math.nan
        self._step_s = 0.0
        self._shift_s = 0.0

    def add(self, time_s: float, item: T, content: Hashable = None) -> list[Timed[T]]:
        """The first stamp, too, is held until the next bears it out."""
        if self._started:
            return self._spread(self._timeline.add(time_s, item, content))
        first = self._first
        self._first = (time_s, item, content)
        if first is None:
            return []
        if not -JUMP_S <= time_s - first[0] <= _FIRST_STEP_S:
            self._dropped[f"{self._name}: out of order"] += 1
            return []
        self._first = None
        self._started = True
        return self.add(*first) + self.add(time_s, item, content)

    def flush(self) -> list[Timed[T]]:
        first = self._first
        self._first = None
        held = self._timeline.add(*first) if first else self._timeline.flush()
        return self._spread(held) + [self._run_on(each) for each in self._spreader.flush()]

    def _spread(self, ordered: list[Timed[T]]) -> list[Timed[T]]:
        return [self._run_on(spread) for each in ordered for spread in self._spreader.add(each)]

    def _run_on(self, timed: Timed[T]) -> Timed[T]:
        if timed.restarts and self._resets is not None:
            needed_s = self._last_s + self._step_s - timed.time_s
            known = [each for each in self._resets if abs(each - needed_s) < JUMP_S / 2]
            later = [each for each in known if timed.time_s + each > self._last_s]
            self._shift_s = later[-1] if later else needed_s
            if not later:
                self._resets.append(needed_s)
        if self._shift_s:
            timed = Timed(timed.time_s + self._shift_s, timed.item)
        if 0 < (step_s := timed.time_s - self._last_s) <= JUMP_S:
            self._step_s = step_s
            self._timeline.longest_step_s = min(_ODD_STEP_S + _ODD_STEPS * step_s, JUMP_S)
        self._last_s = timed.time_s
        return timed
