"""Cuts a stream of pings into frames."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np

from sonar_core.config import FrameConfig
from sonar_core.continuity import is_jump
from sonar_core.frame import Frame, Track
from sonar_core.grid import Grid
from sonar_core.ping import Odometry, Ping, Reading, Side
from sonar_core.pose import wrap
from sonar_core.sidescan.gain import BeamGain
from sonar_core.sidescan.streams import Streams
from sonar_core.sidescan.swath import Swath
from sonar_core.sidescan.synchronizer import PlacedPing, Synchronizer
from sonar_core.timeline import Timed

MAX_TURN = math.radians(20)
"""A turn fans the pings out, so it ends a frame as travel does."""
MAX_GAP_M = 3.0
"""Pings further apart are not interpolated between."""
MAX_PINGS = 8000
MAX_CELLS_A_SIDE = 4000


class FrameBuilder:
    """Takes readings as they arrive, and holds at most one frame's worth."""

    def __init__(self, config: FrameConfig, dropped: Counter[str] | None = None) -> None:
        self.config = config
        self.dropped = Counter[str]() if dropped is None else dropped
        self._streams = Streams(self.dropped)
        self._start()

    def add(self, reading: Reading) -> list[Frame]:
        """The frames that this reading completes: usually none."""
        if isinstance(reading, Ping):
            reading = reading._replace(time_s=reading.time_s - self.config.latency_s)
        return self._synchronize(self._streams.add(reading))

    def flush(self) -> list[Frame]:
        """The frames left when the pings end."""
        return self._synchronize(self._streams.flush()) + self._drain()

    def frames(self, readings: Iterable[Reading]) -> Iterator[Frame]:
        for reading in readings:
            yield from self.add(reading)
        yield from self.flush()

    def _synchronize(self, readings: list[Timed[Reading]]) -> list[Frame]:
        frames = []
        for time_s, reading, restarts in readings:
            if time_s != reading.time_s:
                reading = reading._replace(time_s=time_s)
            if restarts and self._synchronizer.knows_later(reading):
                frames += self._drain()
                self._start()
            self._synchronizer.add(reading)
            frames += self._take(self._synchronizer.release())
        return frames

    def _drain(self) -> list[Frame]:
        return self._take(self._synchronizer.release(everything=True)) + self._finish()

    def _start(self) -> None:
        self._synchronizer = Synchronizer(self.dropped)
        self._gains = {side: BeamGain() for side in Side}
        self._last: dict[Side, Odometry] = {}
        self._pings: list[PlacedPing] = []
        # Indices into _pings. What lies before and after the core is its margin.
        self._core_start = 0
        self._core_end: int | None = None

    def _take(self, pings: Iterable[PlacedPing]) -> list[Frame]:
        frames = []
        for placed in pings:
            here, resolution_m = placed.odometry, self._resolution_m(placed.ping)
            last = self._last.get(placed.ping.side)
            if last and self._progress_m(last, here) < resolution_m / 8:
                continue  # Hovering: the same seabed again.
            self._last[placed.ping.side] = here
            if self._pings and self._is_gap(self._pings[-1].odometry, here):
                frames += self._finish()
            self._pings.append(placed)

            margin_m, crowded = self.config.margin_m(resolution_m), len(self._pings) > MAX_PINGS
            if self._core_end is None:
                if crowded or self._since(self._core_start) >= self.config.frame_length_m:
                    self._core_end = len(self._pings) - 1
            elif crowded or self._since(self._core_end) >= margin_m:
                frames += self._build(self._core_end)
                self._advance(self._core_end, 0.0 if crowded else margin_m)
        return frames

    def _advance(self, end: int, margin_m: float) -> None:
        keep, edge = end, self._pings[end].odometry
        while keep > 0 and self._progress_m(self._pings[keep].odometry, edge) < margin_m:
            keep -= 1
        self._pings, self._core_start, self._core_end = self._pings[keep:], end - keep, None

    def _finish(self) -> list[Frame]:
        frames = self._build(len(self._pings))
        self._pings, self._core_start, self._core_end = [], 0, None
        return frames

    def _since(self, index: int) -> float:
        return self._progress_m(self._pings[index].odometry, self._pings[-1].odometry)

    def _progress_m(self, a: Odometry, b: Odometry) -> float:
        turned = abs(wrap(b.yaw - a.yaw)) / MAX_TURN
        return max(math.hypot(b.x - a.x, b.y - a.y), turned * self.config.frame_length_m)

    @staticmethod
    def _is_gap(a: Odometry, b: Odometry) -> bool:
        apart = a.pose.distance(b.pose) > MAX_GAP_M or abs(wrap(b.yaw - a.yaw)) > MAX_TURN
        return apart or is_jump(a, b)

    def _resolution_m(self, ping: Ping) -> float:
        wanted = self.config.resolution or max(round(ping.step_m, 2), 0.05)
        return max(wanted, ping.range_m / MAX_CELLS_A_SIDE)

    def _build(self, end: int) -> list[Frame]:
        core = self._pings[self._core_start : end]
        if not core:
            return []
        resolution_m = max(self._resolution_m(placed.ping) for placed in self._pings)
        swaths = []
        for side in Side:
            pings = [placed for placed in self._pings if placed.ping.side == side]
            if len(pings) < 2:
                continue
            if swath := Swath.from_pings(pings, resolution_m, self.config, self._gains[side]):
                swaths.append(swath)
            else:
                self.dropped["ping: no altitude, and no clear seabed"] += len(pings)
        if not swaths:
            return []

        track = _track(core, swaths[0])
        heading = track.yaw[track.centre] + math.radians(self.config.sonar_yaw_deg)
        outline = np.concatenate([swath.outline() for swath in swaths])
        grid = Grid.around(outline, track.pose(track.centre)._replace(yaw=heading), resolution_m)
        until_s = self._pings[end].ping.time_s if end < len(self._pings) else math.inf
        amplitude = np.zeros(grid.shape, np.float32)
        valid, owned = np.zeros(grid.shape, bool), np.zeros(grid.shape, bool)
        for swath in swaths:
            rows, values, ping = swath.resample(grid)
            first, last = np.searchsorted(swath.time_s, [core[0].ping.time_s, until_s])
            seen = np.isfinite(values)
            np.copyto(amplitude[rows], values, where=seen)
            valid[rows] |= seen
            owned[rows] |= seen & (ping >= first) & (ping < last)
        return [Frame(grid, amplitude, valid, owned, track)] if owned.any() else []


def _track(core: list[PlacedPing], swath: Swath) -> Track:
    pings = [placed for placed in core if placed.ping.side == swath.side] or core
    time_s, x, y, yaw, z, _, _ = np.array([placed.odometry for placed in pings]).T
    number = np.array([placed.ping.number for placed in pings], float)
    sonar = (np.interp(time_s, swath.time_s, each) for each in (*swath.nadir.T, swath.seabed_m))
    return Track(time_s, number, x, y, yaw, -z, *sonar)
