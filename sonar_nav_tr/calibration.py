"""How the sonar's mounting and timing differ from its settings, as far as that has shown."""

import math
from typing import NamedTuple

import numpy as np

from sonar_core.config import FrameConfig
from sonar_nav_tr.config import LocalizerConfig

MOUNT_SIGMAS = np.array([0.5, 0.5, 0.4, math.radians(1.5), 0.02])
"""Of a vehicle that nobody has measured, in the order of `Calibration.mean`."""
_NAMES = ("sonar_x_m", "sonar_y_m", "latency_s", "sonar_yaw_deg", "range_scale")
_UNITS = np.array([1, 1, 1, math.degrees(1), 1])
_LEAST_SHOWN_SIGMA = 0.01
_SIGNIFICANT_SIGMAS = 3.5
_MEASURED_SHARE = 0.6
"""An error counts as measured once its standard deviation is under this share of the first."""


class Calibration(NamedTuple):
    mean: np.ndarray
    """To be added to the settings: metres ahead, metres to port, seconds of latency and radians
    of yaw. Last, the share by which ranges are longer than the sonar says."""
    covariance: np.ndarray

    @classmethod
    def assumed(cls, config: LocalizerConfig) -> "Calibration":
        """Before the sonar has shown anything."""
        return cls(np.zeros(len(MOUNT_SIGMAS)), np.diag(config.mount_error * MOUNT_SIGMAS) ** 2)

    @property
    def sigmas(self) -> np.ndarray:
        return np.sqrt(np.diag(self.covariance))

    def describe(self) -> dict[str, str]:
        """Each error that has been measured, by the name of its setting."""
        measured = self.sigmas < _MEASURED_SHARE * MOUNT_SIGMAS
        rows = zip(_NAMES, self.mean * _UNITS, self.sigmas * _UNITS, measured, strict=True)
        return {
            f"{name} correction": _with_error(value, sigma)
            for name, value, sigma, shown in rows
            if shown
        }

    def suggestions(self, config: FrameConfig) -> dict[str, float]:
        """New values for the settings that are clearly wrong. `range_scale` is a factor."""
        given = (config.sonar_x_m, config.sonar_y_m, config.latency_s, config.sonar_yaw_deg, 1.0)
        wrong = np.abs(self.mean) > _SIGNIFICANT_SIGMAS * self.sigmas
        rows = zip(_NAMES, (given + self.mean * _UNITS).tolist(), wrong, strict=True)
        return {name: round(value, 3) for name, value, shown in rows if shown}


def _with_error(value: float, sigma: float) -> str:
    """To the place of the error's first digit, and one more."""
    decimals = max(1 - math.floor(math.log10(max(sigma, _LEAST_SHOWN_SIGMA))), 0)
    return f"{value:+z.{decimals}f} +/- {sigma:.{decimals}f}"
