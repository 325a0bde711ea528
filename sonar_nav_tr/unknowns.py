"""What the localizer estimates: where each unknown lies in its state, and what is known at first.

The taught leg and the live one each have their own current and calibration. On one dive the two
start out equal. On a later dive only the vehicle is the same.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from sonar_nav_tr.calibration import MOUNT_SIGMAS, Calibration
from sonar_nav_tr.config import LocalizerConfig
from sonar_nav_tr.trail import NOMINAL_SPEED_M_S


class LegIndices(NamedTuple):
    """Where the errors of one leg lie in the state. From `ahead` on they are a Calibration's."""

    current_x: int
    """The velocity over the ground that odometry misses, in the route frame's axes."""
    current_y: int
    speed: int
    """The share by which the vehicle is faster than its odometry says."""
    ahead: int
    port: int
    latency: int
    yaw: int
    range: int

    @property
    def current(self) -> slice:
        return slice(self.current_x, self.current_y + 1)

    @property
    def mount(self) -> slice:
        return slice(self.ahead, self.range + 1)

    @property
    def errors(self) -> slice:
        return slice(self.current_x, self.range + 1)


X, Y, YAW = range(3)
PLACE, POSE = slice(X, Y + 1), slice(X, YAW + 1)
TAUGHT, LIVE = LegIndices(*range(3, 11)), LegIndices(*range(11, 19))
SLOPE = slice(19, 21)
"""The seabed's rise a metre, along x and y."""
COUNT = 21

_CURRENT_SIGMA_M_S, _SPEED_SIGMA = 0.25, 0.12
"""Of odometry that is blind to the current."""
_SLOPE_SIGMA = 0.15
_REFIT_SHARE = 0.15
"""How much of a mounting error may change between dives."""
_RANGE_CHANGE = 0.015
"""Between dives, since the speed of sound changes with the season."""


def odometry_sigmas(config: LocalizerConfig, adrift: bool) -> np.ndarray:
    """Of the current's two parts and of the speed. `adrift` odometry is blind to the current."""
    error = config.odometry_error
    stated = np.array([0.5 * error * NOMINAL_SPEED_M_S] * 2 + [error])
    blind = np.array([_CURRENT_SIGMA_M_S, _CURRENT_SIGMA_M_S, _SPEED_SIGMA])
    return np.maximum(stated, blind) if adrift else stated


def on_one_dive(config: LocalizerConfig, adrift: bool) -> tuple[np.ndarray, np.ndarray]:
    """The mean and covariance at the end of teaching, but for the pose."""
    shared = np.diag(np.r_[odometry_sigmas(config, adrift), config.mount_error * MOUNT_SIGMAS] ** 2)
    return np.zeros(COUNT), _both_legs(shared, np.zeros_like(shared))


def on_a_later_dive(
    config: LocalizerConfig, adrift: bool, kept: Calibration | None
) -> tuple[np.ndarray, np.ndarray]:
    """The same, given the calibration that was `kept` with the route."""
    kept = kept or Calibration.assumed(config)
    current_x, current_y, speed = odometry_sigmas(config, adrift)
    # The vehicle is the same on both dives, and the current is not.
    shared = block_diag(np.zeros((2, 2)), speed**2, kept.covariance)
    changes = np.r_[current_x, current_y, _REFIT_SHARE * speed, _REFIT_SHARE * MOUNT_SIGMAS]
    changes[-1] = _RANGE_CHANGE
    mean, covariance = np.zeros(COUNT), _both_legs(shared, np.diag(changes**2))
    mean[TAUGHT.mount] = mean[LIVE.mount] = kept.mean
    # The suggested settings may have been taken up since, which would leave no error.
    covariance[LIVE.mount, LIVE.mount] += np.outer(kept.mean, kept.mean)
    return mean, covariance


def _both_legs(shared: np.ndarray, own: np.ndarray) -> np.ndarray:
    covariance, legs = np.zeros((COUNT, COUNT)), slice(TAUGHT.current_x, LIVE.range + 1)
    covariance[legs, legs] = np.block([[shared + own, shared], [shared, shared + own]])
    covariance[SLOPE, SLOPE] = np.eye(2) * _SLOPE_SIGMA**2
    return covariance


def pose_variances(sigma_m: float, sigma_deg: float) -> np.ndarray:
    return np.diag([sigma_m, sigma_m, math.radians(sigma_deg)]) ** 2
