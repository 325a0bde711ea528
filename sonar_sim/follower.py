"""Pure pursuit: a stand-in for Nav2's controller that keeps a torpedo vehicle moving."""

import math

import numpy as np

from sonar_core.course import Crab
from sonar_core.pose import Pose

SEARCH_M = 12.0
"""Like Nav2, it looks for its place only a little way on, so that loops are flown in full."""
_SPACING_M = 0.1


class Follower:
    def __init__(self, path: np.ndarray, lookahead_m: float = 5.0) -> None:
        """`path` is (n, 2), starting near the vehicle."""
        lengths = np.r_[0, np.cumsum(np.hypot(*np.diff(path, axis=0).T))]
        self._along_m = np.linspace(0, lengths[-1], int(lengths[-1] / _SPACING_M) + 2)
        self._points = np.transpose([np.interp(self._along_m, lengths, axis) for axis in path.T])
        self._lookahead_m, self._index, self._crab = lookahead_m, 0, Crab()

    @property
    def remaining_m(self) -> float:
        return float(self._along_m[-1] - self._along_m[self._index])

    def turn_rate(self, pose: Pose, speed_m_s: float) -> float:
        """Radians a second, positive to port. Successive poses show the crab that it allows for."""
        self._crab.update(pose)
        return speed_m_s * self._curvature(pose._replace(yaw=pose.yaw + self._crab.angle))

    def _curvature(self, pose: Pose) -> float:
        reach = self._points[self._index : self._index + int(SEARCH_M / _SPACING_M)]
        self._index += int(np.argmin(np.hypot(reach[:, 0] - pose.x, reach[:, 1] - pose.y)))
        ahead = self._index + int(self._lookahead_m / _SPACING_M)
        last = len(self._points) - 1
        # Past the end it aims along the path's last direction, and so arrives on the line.
        beyond = max(ahead - last, 0) * (self._points[last] - self._points[last - 1])
        x, y = pose.inverse().apply(self._points[min(ahead, last)] + beyond)
        # A point astern is steered for as if it were abeam.
        aside_m = y if x > 0 else math.copysign(math.hypot(x, y), y)
        return 2 * aside_m / max(x * x + y * y, 1e-6)
