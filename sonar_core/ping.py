"""What a vehicle records: pings, odometry and altitude."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from sonar_core.pose import Pose

MAX_RANGE_M = 2000.0
MAX_SAMPLES = 200_000
MAX_SPEED_M_S = 15.0
SOUND_SPEED = 1500.0
"""Nominal, in metres a second: it only converts between sample spacing and sample rate."""
KNOT_M_S = 1852 / 3600


class Side(IntEnum):
    """The sign of y on that side."""

    PORT = 1
    STARBOARD = -1


class Ping(NamedTuple):
    """The echo on one side. Sample i, near to far, is at slant range (i + sample0) * step_m."""

    time_s: float
    side: Side
    number: int
    samples: np.ndarray
    step_m: float
    sample0: int = 0

    @property
    def range_m(self) -> float:
        return (self.sample0 + len(self.samples)) * self.step_m


class Odometry(NamedTuple):
    """The vehicle's pose by REP 103: east, north, up, and positive pitch is nose down."""

    time_s: float
    x: float
    y: float
    yaw: float
    z: float = 0.0
    roll: float = 0.0
    pitch: float = 0.0

    @property
    def pose(self) -> Pose:
        return Pose(self.x, self.y, self.yaw)


class Altitude(NamedTuple):
    """Height of the odometry's origin over the seabed."""

    time_s: float
    altitude_m: float


Reading = Ping | Odometry | Altitude
