"""The steering of Nav2's Regulated Pure Pursuit as config/nav2.yaml sets it, faults included.

It knows nothing of currents, it sees the path in three dimensions, and its goal is reached
wherever the vehicle comes near the last point.
"""

import math

import numpy as np

SEARCH_M = 15.0
"""It looks for its place only this far on, so that loops are flown in full."""
COSTMAP_REACH_M = 60.0


class Pursuit:
    def __init__(self, path: np.ndarray, lookahead_m: float, tolerance_m: float) -> None:
        """`path` is (n, 3)."""
        self._path, self._lookahead_m, self._tolerance_m = path, lookahead_m, tolerance_m
        self._along_m = np.r_[0, np.cumsum(np.hypot(*np.diff(path[:, :2], axis=0).T))]
        self._index = 0

    @property
    def remaining_m(self) -> float:
        return float(self._along_m[-1] - self._along_m[self._index])

    def has_arrived(self, robot: np.ndarray) -> bool:
        """`robot` is 4 x 4, in the path's frame."""
        return math.dist(robot[:2, 3], self._path[-1, :2]) <= self._tolerance_m

    def curvature(self, robot: np.ndarray) -> float | None:
        """Positive to port. None if the path is out of reach."""
        stop = np.searchsorted(self._along_m, self._along_m[self._index] + SEARCH_M, "right")
        apart_m = np.hypot(*(self._path[self._index : stop, :2] - robot[:2, 3]).T)
        if apart_m.min() > COSTMAP_REACH_M:
            return None
        self._index = min(self._index + int(apart_m.argmin()), len(self._path) - 2)
        seen = (self._path[self._index :] - robot[:3, 3]) @ robot[:3, :2]
        ahead, port = self._carrot(seen)
        return 2 * port / max(ahead**2 + port**2, 1e-3)

    def _carrot(self, seen: np.ndarray) -> np.ndarray:
        """Where (n, 2) points in the robot's frame, or their extension, leave the lookahead."""
        step = seen[-1] - seen[-2]
        beyond = seen[-1] + step * 2 * self._lookahead_m / max(np.hypot(*step), 1e-9)
        points = np.r_[seen, [beyond]]
        range_m = np.hypot(*points.T)
        first = int((range_m >= self._lookahead_m).argmax())
        if first == 0:
            return points[0]
        share = np.interp(self._lookahead_m, range_m[first - 1 : first + 1], (0, 1))
        return points[first - 1] + share * (points[first] - points[first - 1])
