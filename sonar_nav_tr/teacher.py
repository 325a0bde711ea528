"""Adds frames to a route, and the vehicle's own trail wherever the sonar gave none."""

import math
from collections import deque
from dataclasses import replace

import numpy as np

from sonar_core.frame import Frame, Track
from sonar_core.ping import Odometry
from sonar_nav_tr.route import Route
from sonar_nav_tr.view import View, cell_size_m

_CRUMB_M, _CRUMBS_A_NODE, _MAX_CRUMBS = 1.0, 16, 100_000
_FRAME_LAG_CRUMBS = 40
"""A frame comes this long after its first ping, at most: a shorter trail is no gap."""


class Teacher:
    """Without the trail, lost pings would move home, or cut a corner that was never flown."""

    def __init__(self, route: Route, from_s: float) -> None:
        self.route, self.from_s = route, from_s
        self._trail: deque[Odometry] = deque(maxlen=_MAX_CRUMBS)
        self._last: Odometry | None = None
        self._taught_s = -math.inf

    def add_odometry(self, odometry: Odometry) -> None:
        last = self._last
        if odometry.time_s >= self.from_s and (
            not last or last.pose.distance(odometry.pose) >= _CRUMB_M
        ):
            self._trail.append(odometry)
            self._last = odometry

    def add_frame(self, frame: Frame) -> None:
        if (track := frame.track) is not None:
            if not (since := track.time_s >= self.from_s).any():
                return
            frame = replace(frame, track=Track(*(each[since] for each in track)))
        cell_m = self.route.cell_m if self.route else cell_size_m(frame)
        view = View.from_frame(frame, cell_m)
        missed, self._taught_s = self._take(view.track.time_s[0]), view.track.time_s[-1]
        start = view.track.pose(0)
        is_gap = any(each.pose.distance(start) > _CRUMB_M for each in missed)
        self.route.extend([*_blanks(missed * is_gap, cell_m), view])

    def finish(self) -> None:
        if self.route and len(missed := self._take(math.inf)) > _FRAME_LAG_CRUMBS:
            self.route.extend(_blanks(missed, self.route.cell_m))

    def _take(self, until_s: float) -> list[Odometry]:
        """Odometry may be handled before or after the frame that covers it."""
        taken = []
        while self._trail and self._trail[0].time_s < until_s:
            taken.append(self._trail.popleft())
        return [each for each in taken if each.time_s > self._taught_s]


def _blanks(trail: list[Odometry], cell_m: float) -> list[View]:
    views = []
    for start in range(0, len(trail), _CRUMBS_A_NODE):
        time_s, x, y, yaw, z, _, _ = np.array(trail[start : start + _CRUMBS_A_NODE]).T
        unknown = np.full(len(x), np.nan)
        views.append(View.blank(Track(time_s, 0 * x - 1, x, y, yaw, -z, x, y, unknown), cell_m))
    return views
