"""Shortest turn-straight-turn paths between two poses."""

import cmath
import math
from itertools import product
from typing import NamedTuple

import numpy as np

from sonar_core.pose import Pose


class Dubins(NamedTuple):
    start: Pose
    segments: tuple[tuple[float, float], ...]
    """The curvature, positive to port, and the length of each."""

    @classmethod
    def between(cls, start: Pose, end: Pose, radius_m: float) -> "Dubins":
        options = []
        for first, last in product((1, -1), repeat=2):
            gap = _centre(end, last * radius_m) - _centre(start, first * radius_m)
            sideways = (first - last) * radius_m
            if abs(gap) >= abs(sideways):
                straight = math.sqrt(abs(gap) ** 2 - sideways**2)
                course = cmath.phase(gap) + math.atan2(sideways, straight)
                entry = (first / radius_m, _arc(first * (course - start.yaw)) * radius_m)
                leave = (last / radius_m, _arc(last * (end.yaw - course)) * radius_m)
                options.append(cls(start, (entry, (0.0, straight), leave)))
        return min(options, key=lambda option: option.length_m)

    @property
    def length_m(self) -> float:
        return sum(length_m for _, length_m in self.segments)

    def points(self, spacing_m: float) -> np.ndarray:
        """(n, 2), evenly spaced, from the start up to but without the end."""
        count = max(1, round(self.length_m / spacing_m))
        left_m = np.arange(count) * self.length_m / count
        place = np.full(count, complex(*self.start[:2]))
        yaw = np.full(count, self.start.yaw)
        for curvature, length_m in self.segments:
            run_m = np.clip(left_m, 0, length_m)
            turned = curvature * run_m
            place += run_m * np.sinc(turned / math.tau) * np.exp(1j * (yaw + turned / 2))
            yaw, left_m = yaw + turned, left_m - length_m
        return np.c_[place.real, place.imag]


def _centre(pose: Pose, to_port_m: float) -> complex:
    return complex(*(pose @ Pose(0, to_port_m))[:2])


def _arc(angle: float) -> float:
    """From 0 to a full turn. Rounding must not make a full turn of none."""
    return max((angle + 1e-6) % math.tau - 1e-6, 0.0)
