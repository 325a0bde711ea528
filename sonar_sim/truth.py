"""The true position in the route frame, which is the outbound leg's drifted odometry."""

import numpy as np
from scipy.spatial import KDTree

from sonar_core.pose import Pose


class RouteTruth:
    def __init__(self, true: np.ndarray, reckoned: np.ndarray, turn: int) -> None:
        """Both are (steps, 4): time, x, y and yaw. The outbound leg is the first `turn` steps."""
        self._true, self._reckoned = true, reckoned
        self._outbound = KDTree(true[:turn, 1:3])
        self.off_track_m = self._outbound.query(true[turn:, 1:3])[0]
        """How far each step of the return was from the true outbound track."""

    def at(self, time_s: float) -> np.ndarray:
        """x and y, through the odometry's error at the nearest place of the outbound leg."""
        place = [np.interp(time_s, self._true[:, 0], self._true[:, axis]) for axis in (1, 2)]
        nearest = self._outbound.query(place)[1]
        error = Pose(*self._reckoned[nearest, 1:]) @ Pose(*self._true[nearest, 1:]).inverse()
        return error.apply(place)
