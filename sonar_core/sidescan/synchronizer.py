"""Gives each ping its pose and altitude."""

import math
from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Iterator
from typing import NamedTuple

from sonar_core.continuity import is_jump
from sonar_core.ping import Altitude, Odometry, Ping, Reading, Side
from sonar_core.pose import wrap
from sonar_core.sidescan.streams import stream_of

WAIT_S = 5.0
"""How far altitude may lag behind the pings before it counts as silent."""
SIDE_WAIT_S = 30.0
"""The same for a side. It is waited out once, and covers a burst that DDS has to send again."""
ODOMETRY_WAIT_S = 60.0
"""A ping is no use without odometry, so that may lag further."""
MAX_GAP_S = 2.5
"""The longest gap in odometry or altitude that is interpolated."""
MAX_QUEUED = 20_000
_SIDES = ("port", "starboard")
_ANGLES = [Odometry._fields.index(name) for name in ("yaw", "roll", "pitch")]
_UNPLACED = "no odometry for it"

LeaveOut = Callable[[Ping, str], None]
"""Counts a ping that will be in no frame, with the cause."""


class PlacedPing(NamedTuple):
    ping: Ping
    odometry: Odometry
    altitude_m: float
    """NaN when none was recorded."""


class Synchronizer:
    """Releases pings in time order, once every live stream has passed them.

    The result therefore does not depend on how the streams were interleaved on arrival.
    """

    def __init__(self, leave_out: LeaveOut) -> None:
        self._leave_out = leave_out
        self._pings: dict[Side, deque[Ping]] = {side: deque(maxlen=MAX_QUEUED) for side in Side}
        self._odometry: deque[Odometry] = deque(maxlen=MAX_QUEUED)
        self._altitudes: deque[Altitude] = deque(maxlen=MAX_QUEUED)
        self._latest: dict[str, float] = {}
        self._first_s, self._released_s = math.inf, -math.inf

    def knows_later(self, reading: Reading) -> bool:
        """Whether it holds readings of this stream from before a jump back in time."""
        return reading.time_s < self._latest.get(stream_of(reading), -math.inf)

    def add(self, reading: Reading) -> None:
        """Each stream comes in order of time."""
        stream = stream_of(reading)
        self._latest[stream] = reading.time_s
        self._first_s = min(self._first_s, reading.time_s)
        if isinstance(reading, Ping) and reading.time_s < self._released_s:
            self._leave_out(reading, f"over {SIDE_WAIT_S:g} s behind the other side")
        elif isinstance(reading, Ping):
            if len(self._pings[reading.side]) == MAX_QUEUED:
                self._leave_out(self._pings[reading.side][0], _UNPLACED)
            self._pings[reading.side].append(reading)
        elif isinstance(reading, Odometry):
            self._odometry.append(reading)
        else:
            self._altitudes.append(reading)

    def release(self, everything: bool = False) -> Iterator[PlacedPing]:
        while queues := [queue for queue in self._pings.values() if queue]:
            queue = min(queues, key=lambda each: each[0].time_s)
            if not everything and self._must_wait(queue[0].time_s):
                return
            ping = queue.popleft()
            self._released_s = ping.time_s
            if odometry := self._odometry_at(ping.time_s):
                yield PlacedPing(ping, odometry, self._altitude_at(ping.time_s))
            else:
                self._leave_out(ping, _UNPLACED)

    def _must_wait(self, time_s: float) -> bool:
        newest_s = max(self._latest.values())
        if self._latest.get("odometry", -math.inf) < time_s:
            return time_s > newest_s - ODOMETRY_WAIT_S
        # Odometry alone running ahead, as it does in a burst, does not make the others silent.
        pinged_s = max(s for name, s in self._latest.items() if name in _SIDES)
        for stream in (*_SIDES, "altitude"):
            latest = self._latest.get(stream)
            silent_before = pinged_s - (SIDE_WAIT_S if stream in _SIDES else WAIT_S)
            if latest is None and self._first_s > silent_before:
                return True
            if latest is not None and silent_before < latest < time_s:
                return True
        return False

    def _odometry_at(self, time_s: float) -> Odometry | None:
        if not (found := _bracket(self._odometry, time_s)):
            return None
        before, after, share = found
        if is_jump(before, after):
            return None
        steps = [b - a for a, b in zip(before, after, strict=True)]
        for angle in _ANGLES:
            steps[angle] = wrap(steps[angle])
        return Odometry(*(a + share * step for a, step in zip(before, steps, strict=True)))

    def _altitude_at(self, time_s: float) -> float:
        if not (found := _bracket(self._altitudes, time_s)):
            return math.nan
        before, after, share = found
        return before.altitude_m + share * (after.altitude_m - before.altitude_m)


def _bracket(series: deque, time_s: float) -> tuple | None:
    """The readings on either side of a time and how far it is between them. Forgets older ones."""
    for _ in range(bisect_left(series, time_s, key=lambda reading: reading.time_s) - 1):
        series.popleft()
    if len(series) > 1 and series[1].time_s == time_s:
        series.popleft()
    if series and series[0].time_s == time_s:
        return series[0], series[0], 0.0
    if len(series) < 2 or series[0].time_s > time_s:
        return None
    gap = series[1].time_s - series[0].time_s
    return (series[0], series[1], (time_s - series[0].time_s) / gap) if gap <= MAX_GAP_S else None
