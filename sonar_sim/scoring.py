"""How well a simulated mission went, by the simulator's truth."""

import math
from collections.abc import Sequence

import numpy as np
import shapely

from sonar_core.detection import Detection
from sonar_core.laps import Circle
from sonar_core.pose import Pose

_SAME_OBJECT_M = 1.0
"""A contact is of a true object within this of its edge."""
_SAME_OUTLINE = 0.5
"""Contacts of no listed object are the same if this share of the smaller lies in the other."""
_OUTLINE_SLACK_M = 0.25


class Flight:
    def __init__(self, true: np.ndarray, reckoned: np.ndarray) -> None:
        """Both are (steps, 4): time, x, y and yaw. The steps that they share are kept."""
        _, kept, also = np.intersect1d(true[:, 0], reckoned[:, 0], return_indices=True)
        self.true, self.reckoned = true[kept], reckoned[also]

    def step(self, time_s: float) -> int:
        return min(int(np.searchsorted(self.true[:, 0], time_s)), len(self.true) - 1)

    def to_world(self, time_s: float) -> Pose:
        """The odometry's frame in the true one, at that time."""
        step = self.step(time_s)
        return Pose(*self.true[step, 1:]) @ Pose(*self.reckoned[step, 1:]).inverse()

    def places(self, from_s: float, to_s: float = math.inf) -> np.ndarray:
        """(n, 2), true."""
        return self.true[self.step(from_s) : self.step(to_s) + 1, 1:3]


def circling(places: np.ndarray, targets: np.ndarray) -> dict[str, float]:
    """Of the (n, 2) places flown round the nearest of the (m, 2) true targets."""
    circle = Circle.through(places)
    target = targets[circle.radii_m(targets).argmin()]
    east, north = (places - target).T
    bearings, radii_m = np.unwrap(np.arctan2(north, east)), circle.radii_m(places)
    return {
        "target_error_m": math.dist(target, circle[:2]),
        "laps": abs(bearings[-1] - bearings[0]) / math.tau,
        "least_radius_m": radii_m.min(),
        "greatest_radius_m": radii_m.max(),
    }


def duplicate_share(contacts: Sequence[Detection], objects: np.ndarray) -> float:
    """Of contacts in true coordinates, the share that repeat an earlier one.

    `objects` is (n, 3): the x, y and length of the true boulders and targets. Outcrops and false
    alarms are not among them, and so are compared by their outlines.
    """
    claimed: set[int] = set()
    outlines: list[shapely.Geometry] = []
    repeats = 0
    for each in contacts:
        outside_m = np.hypot(*(objects[:, :2] - each.pose[:2]).T) - objects[:, 2] / 2
        near = set(np.flatnonzero(outside_m < _SAME_OBJECT_M).tolist())
        if near and (each.label != "rock" or near & _large(objects, each)):
            free = sorted(near - claimed, key=outside_m.__getitem__)
            claimed.update(free[:1])
            repeats += not free
        else:
            own = _shape(each)
            repeats += any(_overlap(own, other) > _SAME_OUTLINE for other in outlines)
            outlines.append(own)
    return repeats / max(len(contacts), 1)


def _large(objects: np.ndarray, rock: Detection) -> set[int]:
    """The objects that a contact of this size could be."""
    return set(np.flatnonzero(objects[:, 2] > rock.length_m / 2).tolist())


def _shape(contact: Detection) -> shapely.Geometry:
    ring = np.r_[contact.outline, contact.outline[[0, 0, 0]]]
    return shapely.make_valid(shapely.Polygon(ring)).buffer(_OUTLINE_SLACK_M)


def _overlap(a: shapely.Geometry, b: shapely.Geometry) -> float:
    return a.intersection(b).area / min(a.area, b.area)
