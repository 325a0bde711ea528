"""Where a sonar's fan points, from the vehicle's pose and how the sonar is mounted."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from sonar_core.config import FrameConfig
from sonar_core.ping import Odometry

_MIN_LEVEL = 0.1


class Fans(NamedTuple):
    """The fan is the plane at right angles to the array. Each field has a row a ping."""

    place: np.ndarray
    """(pings, 2): the sonar."""
    above_m: np.ndarray
    """(pings,): the sonar's height over the odometry's origin."""
    array: np.ndarray
    """(pings, 3): the unit vector along the array, forward."""

    @classmethod
    def of(cls, poses: Sequence[Odometry], config: FrameConfig) -> "Fans":
        _, x, y, yaw, _, roll, pitch = np.array(poses).T
        attitude = Rotation.from_euler("ZYX", np.c_[yaw, pitch, roll])
        lever = attitude.apply([config.sonar_x_m, config.sonar_y_m, config.sonar_z_m])
        mount = Rotation.from_euler("ZY", [config.sonar_yaw_deg, config.sonar_pitch_deg], True)
        return cls(np.c_[x, y] + lever[:, :2], lever[:, 2], attitude.apply(mount.apply([1, 0, 0])))

    @property
    def heading(self) -> np.ndarray:
        return np.arctan2(self.array[:, 1], self.array[:, 0])

    def seabed_m(self, altitude_m: np.ndarray) -> np.ndarray:
        """The least range, within the fan, to a level seabed."""
        return (altitude_m + self.above_m) / self._level

    def nadir(self, seabed_m: np.ndarray) -> np.ndarray:
        """(pings, 2): the seabed at that range. Nose up, it lies ahead."""
        ahead = seabed_m * self.array[:, 2] / self._level
        return self.place + ahead[:, None] * self.array[:, :2]

    @property
    def _level(self) -> np.ndarray:
        return np.maximum(np.hypot(self.array[:, 0], self.array[:, 1]), _MIN_LEVEL)
