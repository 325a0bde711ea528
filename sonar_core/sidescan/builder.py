"""Readings to frames: time repair, a pose for each ping, the seabed stage, and then framing."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator

from sonar_core.config import FrameConfig
from sonar_core.continuity import is_jump
from sonar_core.errors import InputError
from sonar_core.frame import Frame
from sonar_core.ping import Odometry, Ping, Reading, Side
from sonar_core.pose import wrap
from sonar_core.sidescan.framer import MAX_TURN, Framer, progress_m
from sonar_core.sidescan.seabed import SeabedPing, SeabedStage, resolution_of
from sonar_core.sidescan.streams import Streams
from sonar_core.sidescan.swath import MAX_GAP_M
from sonar_core.sidescan.synchronizer import PlacedPing, Synchronizer
from sonar_core.timeline import Timed

MIN_RESOLUTION_M = 0.01
_HOVERING_CELLS = 1 / 8
"""A ping that is nearer than this to the last shows the same seabed again."""


class FrameBuilder:
    """Takes readings as they arrive, and holds little more than one frame's worth.

    Every ping ends up in the core of one frame, or is counted once in `dropped`. Those stamped
    before `since_s` are neither: they only settle the gain, the bottom track and where frames end.
    """

    def __init__(
        self, config: FrameConfig, dropped: Counter[str] | None = None, since_s: float = -math.inf
    ) -> None:
        if 0 < config.resolution < MIN_RESOLUTION_M:
            raise InputError(
                f"resolution is {config.resolution:g}, but frames from pings"
                f" have cells of {MIN_RESOLUTION_M:g} m or more"
            )
        self.config = config
        self.dropped = Counter[str]() if dropped is None else dropped
        self._since_s = since_s - config.latency_s
        self._streams = Streams(self.dropped)
        self._framer = Framer(config, self._leave_out, self._since_s)
        self._start()

    @property
    def notes(self) -> list[str]:
        """What it has had to work out about the samples."""
        return self._seabed.tone.notes

    def add(self, reading: Reading) -> list[Frame]:
        """The frames that this reading completes: usually none."""
        return self._synchronize(self._streams.add(reading))

    def flush(self) -> list[Frame]:
        """The frames left when the pings end."""
        return self._synchronize(self._streams.flush()) + self._drain()

    def frames(self, readings: Iterable[Reading]) -> Iterator[Frame]:
        for reading in readings:
            yield from self.add(reading)
        yield from self.flush()

    def _start(self) -> None:
        self._synchronizer = Synchronizer(self._leave_out)
        self._seabed = SeabedStage(self.config, self._leave_out)
        self._last: dict[Side, Odometry] = {}
        self._newest: Odometry | None = None

    def _leave_out(self, ping: Ping, cause: str) -> None:
        if ping.time_s >= self._since_s:
            self.dropped[f"ping: {cause}"] += 1

    def _synchronize(self, readings: list[Timed[Reading]]) -> list[Frame]:
        frames = []
        for _, reading, restarts in readings:
            if isinstance(reading, Ping) and self.config.latency_s:
                reading = reading._replace(time_s=reading.time_s - self.config.latency_s)
            if restarts and self._synchronizer.knows_later(reading):
                frames += self._drain()
                self._start()
            self._synchronizer.add(reading)
            frames += self._take(self._synchronizer.release())
        return frames

    def _drain(self) -> list[Frame]:
        return self._take(self._synchronizer.release(everything=True)) + self._finish()

    def _take(self, pings: Iterable[PlacedPing]) -> list[Frame]:
        frames = []
        for placed in pings:
            if self._is_hovering(placed):
                self._leave_out(placed.ping, "hovering over the same seabed")
                continue
            if self._newest and _is_gap(self._newest, placed.odometry):
                frames += self._finish()
            self._last[placed.ping.side] = self._newest = placed.odometry
            frames += self._frame(self._seabed.add(placed))
        return frames

    def _is_hovering(self, placed: PlacedPing) -> bool:
        if (last := self._last.get(placed.ping.side)) is None:
            return False
        least_m = _HOVERING_CELLS * resolution_of(placed.ping, self.config)
        return progress_m(last, placed.odometry) < least_m

    def _finish(self) -> list[Frame]:
        return self._frame(self._seabed.flush()) + self._framer.flush()

    def _frame(self, pings: list[SeabedPing]) -> list[Frame]:
        return [frame for each in pings for frame in self._framer.add(each)]


def _is_gap(a: Odometry, b: Odometry) -> bool:
    apart = a.pose.distance(b.pose) > MAX_GAP_M or abs(wrap(b.yaw - a.yaw)) > MAX_TURN
    return apart or is_jump(a, b)
