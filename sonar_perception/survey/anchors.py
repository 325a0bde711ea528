"""Where in a recording an object was seen, so that it is known again after a rerun."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from sonar_core.detection import Detection
from sonar_core.pose import Pose, transform
from sonar_perception.geohazard.line import Line

_SAME_PLACE_M = 0.3
_SAME_PLACE_SHARE = 0.35
"""Two centres are one within that distance, plus that share of the shorter length."""
_SAME_SIZE_RATIO = 2.0
_SIZE_ERROR_M = 0.2
"""Two lengths are one within that ratio, once this has been added to each."""

Matrix = list[list[float]]


class SightingAnchor(NamedTuple):
    """One sighting, in the coordinates that its line had then."""

    recording: str
    x: float
    y: float
    length_m: float
    time_s: float
    ping: int
    axes: Matrix | None
    """The image's pixels, or the sonar at that ping. Settings move these and the object alike."""

    @classmethod
    def of(cls, line: Line, detection: Detection) -> "SightingAnchor":
        time_s, ping, *_ = detection.sighting
        x, y, _ = detection.pose
        return cls(
            line.recording, x, y, detection.length_m, time_s, ping, _axes(line, ping, time_s)
        )

    def place_in(self, line: Line) -> tuple[float, float, float]:
        """Its x, y and length in a line that was scanned from its recording, perhaps otherwise."""
        axes = _axes(line, self.ping, self.time_s)
        x, y, scale = carried(self.x, self.y, self.axes, axes)
        return x, y, scale * self.length_m


def carried(x: float, y: float, old: Matrix | None, new: Matrix | None) -> tuple[float, ...]:
    """A point that keeps its place on some axes when they move, and the change of scale."""
    if old is None or new is None or old == new:
        return x, y, 1.0
    change = np.array(new) @ np.linalg.inv(old)
    return *transform(change, (x, y)).tolist(), math.sqrt(abs(np.linalg.det(change)))


def at_ping(line: Line, ping: int, time_s: float) -> int | None:
    """Its place in the track. Where numbers repeat, the nearest in time."""
    found = np.flatnonzero(line.track["ping"] == ping)
    if not len(found):
        return None
    return int(found[np.abs(line.track["time_s"][found] - time_s).argmin()])


def sonar_at(line: Line, ping: int, time_s: float) -> Pose | None:
    index = at_ping(line, ping, time_s)
    return None if index is None else Pose(*line.track[["x", "y", "yaw"]][index].tolist())


def is_same_size(a_m: np.ndarray | float, b_m: np.ndarray | float) -> np.ndarray:
    longer_m = np.maximum(a_m, b_m) + _SIZE_ERROR_M
    shorter_m = np.minimum(a_m, b_m) + _SIZE_ERROR_M
    return longer_m < _SAME_SIZE_RATIO * shorter_m


def same_objects(
    earlier: Sequence[Sequence[float]], later: Sequence[Sequence[float]]
) -> list[tuple[int, int]]:
    """Pairs, one to one and the nearest first, of objects that are given as x, y and length."""
    if not earlier or not later:
        return []
    a, b = np.array(earlier), np.array(later)
    reach_m = _SAME_PLACE_M + _SAME_PLACE_SHARE * a[:, 2]
    near = KDTree(b[:, :2]).query_ball_point(a[:, :2], reach_m)
    i = np.repeat(np.arange(len(a)), [len(each) for each in near])
    j = np.concatenate(near).astype(int)
    limit_m = _SAME_PLACE_M + _SAME_PLACE_SHARE * np.minimum(a[i, 2], b[j, 2])
    apart = np.hypot(*(a[i, :2] - b[j, :2]).T) / limit_m
    apart[~is_same_size(a[i, 2], b[j, 2])] = np.inf
    pairs: dict[int, int] = {}
    taken = set()
    for index in np.argsort(apart, kind="stable")[: np.count_nonzero(apart < 1)]:
        if i[index] not in pairs and j[index] not in taken:
            pairs[int(i[index])] = int(j[index])
            taken.add(j[index])
    return list(pairs.items())


def place_of(detection: Detection) -> tuple[float, float, float]:
    return detection.pose.x, detection.pose.y, detection.length_m


def _axes(line: Line, ping: int, time_s: float) -> Matrix | None:
    if line.pixels:
        return line.pixels
    sonar = sonar_at(line, ping, time_s)
    return None if sonar is None else sonar.matrix().tolist()
