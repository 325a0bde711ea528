"""Adds frames to a route, and the vehicle's own trail wherever the sonar gave none."""

import math
from collections import deque
from dataclasses import replace

import numpy as np

from sonar_core.frame import Frame, Track
from sonar_core.ping import Odometry
from sonar_nav_tr.route import Route
from sonar_nav_tr.view import View

_CRUMB_M, _CRUMBS_A_NODE, _MAX_CRUMBS = 1.0, 16, 100_000
_NO_PING = -1.0
_FRAME_LAG_S = 90.0
"""A frame comes at most this long after the travel that it shows has ended."""
_FRAME_CRUMBS = 200
"""The longest frame."""


class Teacher:
    """Without the trail, lost pings would move home, or cut a corner that was never flown."""

    def __init__(self, route: Route, from_s: float) -> None:
        self.route, self.from_s = route, from_s
        self._trail: deque[Odometry] = deque(maxlen=_MAX_CRUMBS)
        self._crumb: Odometry | None = None
        self._latest: Odometry | None = None
        self._taught_s = -math.inf

    @property
    def is_empty(self) -> bool:
        return not self.route and not self._trail

    def add_odometry(self, odometry: Odometry) -> None:
        if odometry.time_s < self.from_s:
            return
        self._latest = odometry
        if not self._crumb or self._crumb.pose.distance(odometry.pose) >= _CRUMB_M:
            self._trail.append(odometry)
            self._crumb = odometry

    def add_frame(self, frame: Frame) -> View | None:
        """What the route keeps of it. None if it was all before teaching began."""
        if (track := frame.track) is not None:
            if not (since := track.time_s >= self.from_s).any():
                return None
            frame = replace(frame, track=Track(*(each[since] for each in track)))
        view = self.route.view_of(frame)
        missed, self._taught_s = self._take(view.track.time_s[0]), view.track.time_s[-1]
        start = view.track.pose(0)
        is_gap = any(each.pose.distance(start) > _CRUMB_M for each in missed)
        self.route.extend([*_blanks(missed if is_gap else [], view.grid.resolution_m), view])
        return view

    def keep_trail(self) -> None:
        """Writes the trail that no frame can cover any more, so that a power cut spares it."""
        if len(self._trail) >= _FRAME_CRUMBS + _CRUMBS_A_NODE:
            until_s = self._trail[-_FRAME_CRUMBS].time_s - _FRAME_LAG_S
            if until_s > self._trail[_CRUMBS_A_NODE].time_s:
                self.route.extend(_blanks(self._take(until_s), self.route.cell_m))

    def finish(self) -> None:
        """The route ends where the vehicle is, although the last frames have not come."""
        rest, latest = self._take(math.inf), self._latest
        if latest and latest is not self._crumb and latest.time_s > self._taught_s:
            rest.append(latest)
        if self.route:
            end = self.route.nodes[-1].track.pose(-1)
            if all(each.pose.distance(end) < _CRUMB_M for each in rest):
                return
        self.route.extend(_blanks(rest, self.route.cell_m))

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
        track = Track(time_s, np.full(len(x), _NO_PING), x, y, yaw, -z, x, y, unknown)
        views.append(View.blank(track, cell_m))
    return views
