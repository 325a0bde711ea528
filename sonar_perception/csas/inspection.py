"""The path that images a contact: circles round it."""

import math

import numpy as np

from sonar_core.dubins import Dubins
from sonar_core.pose import Pose

SPACING_M = 1.0


def circles(
    start: Pose, contact: Pose, radius_m: float, count: int, turn_radius_m: float
) -> np.ndarray:
    """(n, 2): the shortest flyable way onto the circle, then `count` times round it."""
    entries = [
        (side, Pose(contact.x, contact.y, bearing) @ Pose(radius_m, 0, side * math.pi / 2))
        for side in (1, -1)
        for bearing in np.linspace(0, math.tau, 72, endpoint=False).tolist()
    ]
    joins = [Dubins.between(start, entry, turn_radius_m) for _, entry in entries]
    best = int(np.argmin([each.length_m for each in joins]))
    side, entry = entries[best]
    steps = math.ceil(count * math.tau * radius_m / SPACING_M)
    bearings = entry.yaw + side * (np.linspace(0, count * math.tau, steps + 1) - math.pi / 2)
    ring = np.c_[np.cos(bearings), np.sin(bearings)] * radius_m + contact[:2]
    return np.r_[joins[best].points(SPACING_M), ring]
