"""Cuts a stream of prepared pings into frames. It is only packaging, and changes no echo."""

import math

from sonar_core.config import FrameConfig
from sonar_core.frame import Frame
from sonar_core.ping import Odometry
from sonar_core.pose import wrap
from sonar_core.sidescan.layout import lay_out
from sonar_core.sidescan.seabed import SeabedPing
from sonar_core.sidescan.swath import MAX_GAP_M
from sonar_core.sidescan.synchronizer import LeaveOut

MAX_TURN = math.radians(20)
"""A turn fans the pings out, so it ends a frame as travel does."""
MAX_PINGS = 8000


def progress_m(a: Odometry, b: Odometry, max_turn_m: float = 16.0) -> float:
    """The travel between two poses, or their turn if that is more, at MAX_TURN to `max_turn_m`."""
    turned = abs(wrap(b.yaw - a.yaw)) / MAX_TURN
    return max(math.hypot(b.x - a.x, b.y - a.y), turned * max_turn_m)


class Framer:
    def __init__(self, config: FrameConfig, leave_out: LeaveOut, since_s: float) -> None:
        """Pings from before `since_s` are in no frame."""
        self._config, self._leave_out, self._since_s = config, leave_out, since_s
        self._pings: list[SeabedPing] = []
        # Indices into _pings. What lies before and after the core is its margin.
        self._core_start = 0
        self._core_end: int | None = None

    def add(self, ping: SeabedPing) -> list[Frame]:
        frames = self.flush() if self._follows_gap(ping) else []
        self._pings.append(ping)
        margin_m, crowded = self._config.margin_m(ping.resolution_m), len(self._pings) > MAX_PINGS
        if self._core_end is None:
            if crowded or self._progress_m(self._core_start, -1) >= self._config.frame_length_m:
                self._core_end = len(self._pings) - 1
        elif crowded or self._progress_m(self._core_end, -1) >= margin_m:
            frames += self._build(self._core_end)
            self._advance(self._core_end, 0.0 if crowded else margin_m)
        return frames

    def flush(self) -> list[Frame]:
        frames = self._build(len(self._pings))
        self._pings, self._core_start, self._core_end = [], 0, None
        return frames

    def _follows_gap(self, ping: SeabedPing) -> bool:
        """The seabed stage may have left out the pings in between."""
        if not self._pings:
            return False
        return progress_m(self._pings[-1].odometry, ping.odometry, MAX_GAP_M) > MAX_GAP_M

    def _advance(self, end: int, margin_m: float) -> None:
        keep = end
        while keep > 0 and self._progress_m(keep, end) < margin_m:
            keep -= 1
        self._pings, self._core_start, self._core_end = self._pings[keep:], end - keep, None

    def _progress_m(self, first: int, last: int) -> float:
        poses = self._pings[first].odometry, self._pings[last].odometry
        return progress_m(*poses, self._config.frame_length_m)

    def _build(self, end: int) -> list[Frame]:
        core = slice(self._core_start, end)
        if frame := lay_out(self._pings, core, self._config, self._since_s):
            return [frame]
        for each in self._pings[core]:
            self._leave_out(each.ping, "it covers no seabed")
        return []
