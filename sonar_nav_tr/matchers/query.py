"""A view, prepared once for all the hypotheses that it is tried on."""

import math
from functools import cached_property

import numpy as np

from sonar_core.frame import Track
from sonar_nav_tr.matchers.features import Features, is_textured
from sonar_nav_tr.matchers.repetition import Sides, repetition
from sonar_nav_tr.matchers.warp import Axes
from sonar_nav_tr.trail import Sounding, Trail
from sonar_nav_tr.view import View

_TURNING = math.radians(15)
_NEXT_PING_M = 2.0
_SOUNDED_M = 8.0
"""The least travel that gives a slope."""


class Query:
    def __init__(self, view: View, previous: "Query | None" = None) -> None:
        self.view, self.trail = view, Trail.from_track(view.track)
        self.axes = Axes.of(view.grey > 0)
        self._previous_sides = previous.sides if previous else None
        self.past = _continued(previous.view.track, view.track) if previous else self.trail
        """The trail with the previous view's before it, on the same clock."""

    @cached_property
    def _readings(self) -> Features:
        return Features(self.view)

    @cached_property
    def features(self) -> np.ndarray:
        return self._readings.read(relief=True)

    @cached_property
    def reflectivity(self) -> np.ndarray:
        return self._readings.read(relief=False)

    def read(self, relief: bool) -> np.ndarray:
        return self.features if relief else self.reflectivity

    @cached_property
    def textured(self) -> bool:
        return is_textured(self.features)

    @cached_property
    def sides(self) -> Sides:
        return Sides(self.view, self.features)

    @cached_property
    def repetition(self) -> float:
        """The score that it could get anywhere, from marks that are not the seabed's."""
        return repetition(self.sides, self._previous_sides)

    @property
    def time_s(self) -> float:
        return float(self.view.track.time_s[self.view.track.centre])

    @property
    def reach_m(self) -> float:
        return self.view.grid.shape[0] * self.view.grid.resolution_m / 2

    @property
    def length_m(self) -> float:
        return float(abs(self.trail.place[-1] - self.trail.place[0]))

    @property
    def turned(self) -> float:
        return float(np.angle(self.trail.heading[-1] / self.trail.heading[0]))

    @property
    def is_turning(self) -> bool:
        return abs(self.turned) > _TURNING

    @cached_property
    def sounding(self) -> Sounding | None:
        track, trail = self.view.track, self.trail
        water_m = track.depth_m + track.altitude_m
        if self.length_m < _SOUNDED_M or not np.isfinite(water_m).all():
            return None
        travel = complex((trail.place[-1] - trail.place[0]) / trail.heading[track.centre])
        return Sounding(travel, float(trail.elapsed_s[-1]), float(water_m[0] - water_m[-1]))


def _continued(before: Track, track: Track) -> Trail:
    if before.pose(-1).distance(track.pose(0)) > _NEXT_PING_M:
        return Trail.from_track(track)
    both = Trail.from_track(Track(*map(np.concatenate, zip(before, track, strict=True))))
    return both._replace(elapsed_s=both.elapsed_s - both.elapsed_s[len(before.x)])
