"""Notices when the vehicle has flown a whole circle."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from sonar_core.pose import Pose, wrap

MAX_RADIUS_M = 100.0
_STEP_M = 1.0
_WHOLE_TURN = 0.96 * math.tau
"""A little short, so that three laps give three though the vehicle leaves the last one early."""
_ROUNDNESS = 0.08
"""The standard deviation of the radius, as a share of it."""


class Circle(NamedTuple):
    x: float
    y: float
    radius_m: float

    @classmethod
    def through(cls, points: np.ndarray) -> "Circle":
        """By least squares. The mean of (n, 2) points would lie upstream, where travel is slow."""
        middle = points.mean(axis=0)
        near = points - middle
        terms = np.c_[2 * near, np.ones(len(near))]
        centre = middle + np.linalg.lstsq(terms, np.square(near).sum(axis=1), rcond=None)[0][:2]
        x, y = centre.tolist()
        return cls(x, y, float(np.hypot(*(points - centre).T).mean()))

    def radii_m(self, points: np.ndarray) -> np.ndarray:
        return np.hypot(points[:, 0] - self.x, points[:, 1] - self.y)


class Lap(NamedTuple):
    circle: Circle
    from_s: float
    to_s: float


class _Step(NamedTuple):
    time_s: float
    pose: Pose
    turned: float
    """Since the first step, and so not wrapped."""


class Laps:
    def __init__(self) -> None:
        self._steps: deque[_Step] = deque(maxlen=round(math.tau * MAX_RADIUS_M / _STEP_M))

    @property
    def since_s(self) -> float:
        """The earliest time that the next lap can hold."""
        return self._steps[0].time_s if self._steps else -math.inf

    def add(self, time_s: float, pose: Pose) -> Lap | None:
        """The lap that this pose closes, if it does."""
        steps = self._steps
        last = steps[-1] if steps else _Step(time_s, pose, 0.0)
        if steps and last.pose.distance(pose) < _STEP_M:
            return None
        turned = last.turned + wrap(pose.yaw - last.pose.yaw)
        steps.append(_Step(time_s, pose, turned))
        whole = [n for n, each in enumerate(steps) if abs(turned - each.turned) > _WHOLE_TURN]
        if not whole:
            return None
        for _ in range(whole[-1]):
            steps.popleft()
        points = np.array([each.pose[:2] for each in steps])
        circle = Circle.through(points)
        if circle.radii_m(points).std() > _ROUNDNESS * circle.radius_m:
            return None
        lap = Lap(circle, steps[0].time_s, time_s)
        steps.clear()
        return lap
