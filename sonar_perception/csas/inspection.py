"""The path that images a contact: circles round it, and how far along them the vehicle is."""

import math
from itertools import count

import numpy as np

from sonar_core.dubins import Dubins
from sonar_core.pose import Pose, wrap

SPACING_M = 1.0
_ENTRIES = 72
_EASY_TURN = 1.8
"""The approach is this much wider than the tightest turn. With a current of a third of its speed
behind it, the vehicle can turn no tighter, and would swing wide onto the circle."""
_GOAL_CLEARANCE_M = 8.0
"""Nav2 ends a goal as soon as the vehicle is near its last point, so the path must end apart from
the rest of itself."""
_SEARCH_POINTS = 15
_LOST_CIRCLES = 2
"""Travel of this many turning circles that gains nothing along the path is no progress."""
_STALL_S = 120.0


class Inspection:
    """`points` is (n, 2): the shortest flyable way onto the circle, round it, and off it."""

    def __init__(
        self, start: Pose, contact: Pose, radius_m: float, laps: int, turn_radius_m: float
    ) -> None:
        approach_radius_m = min(_EASY_TURN * turn_radius_m, radius_m)
        side, entry, join = _best_entry(start, contact, radius_m, approach_radius_m)
        approach = join.points(SPACING_M)
        steps = math.ceil(laps * math.tau * radius_m / SPACING_M)
        bearings = entry.yaw + side * (np.linspace(0, laps * math.tau, steps + 1) - math.pi / 2)
        ring = np.c_[np.cos(bearings), np.sin(bearings)] * radius_m + contact[:2]
        flown = np.r_[approach, ring]
        self.points = np.r_[flown, _way_off(entry, flown)]
        self.progress = 0
        """The point that the vehicle has reached."""
        self.laps = 0.0
        """As flown, by the vehicle's bearing from the contact."""
        self._ring = range(len(approach), len(flown))
        self._contact, self._side = contact, side
        self._lost_m = _LOST_CIRCLES * math.tau * turn_radius_m
        self._last, self._vain_m = start, 0.0
        self._gained_s: float | None = None

    @property
    def is_circling(self) -> bool:
        return self.progress in self._ring

    @property
    def is_flown(self) -> bool:
        """The circles are behind, and only the way off is left."""
        return self.progress >= self._ring.stop

    def update(self, pose: Pose, time_s: float) -> bool:
        """Whether the vehicle is still getting on."""
        last, self._last = self._last, pose
        if self.is_circling:
            self.laps += self._side * wrap(self._bearing(pose) - self._bearing(last)) / math.tau
        near = self.points[self.progress : self.progress + _SEARCH_POINTS]
        gained = int(np.hypot(*(near - pose[:2]).T).argmin())
        self.progress += gained
        self._vain_m += last.distance(pose)
        if gained or self._gained_s is None:
            self._vain_m, self._gained_s = 0.0, time_s
        return self._vain_m < self._lost_m and time_s - self._gained_s < _STALL_S

    def _bearing(self, pose: Pose) -> float:
        return math.atan2(pose.y - self._contact.y, pose.x - self._contact.x)


def _best_entry(
    start: Pose, contact: Pose, radius_m: float, turn_radius_m: float
) -> tuple[int, Pose, Dubins]:
    """The way round, which is 1 for anticlockwise; the pose on the circle; and the path to it."""
    options = []
    for side in (1, -1):
        for bearing in np.linspace(0, math.tau, _ENTRIES, endpoint=False).tolist():
            entry = Pose(contact.x, contact.y, bearing) @ Pose(radius_m, 0, side * math.pi / 2)
            options.append((side, entry, Dubins.between(start, entry, turn_radius_m)))
    return min(options, key=lambda option: option[2].length_m)


def _way_off(leaving: Pose, flown: np.ndarray) -> np.ndarray:
    """(n, 2): straight on, until clear of all that was flown."""
    points = []
    for step in count(1):
        points.append((leaving @ Pose(step * SPACING_M))[:2])
        if np.hypot(*(flown - points[-1]).T).min() > _GOAL_CLEARANCE_M:
            break
    return np.array(points)
