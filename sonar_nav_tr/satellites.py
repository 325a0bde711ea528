"""The CRS of the odometry, from satellite fixes as they come."""

import math

from sonar_core.anchor import Anchor
from sonar_core.continuity import is_jump
from sonar_core.geodesy import anchored_crs
from sonar_core.ping import Odometry

_FIT_PERIOD_S = 5.0


class Satellites:
    def __init__(self) -> None:
        self._odometry: Odometry | None = None
        self._fix: tuple[float, float] | None = None
        self._anchor, self._turn, self._fitted_s = Anchor(), 0.0, -math.inf

    def add_odometry(self, odometry: Odometry) -> None:
        last, self._odometry = self._odometry, odometry
        if last and (odometry.time_s < last.time_s or is_jump(last, odometry)):
            self._anchor, self._turn, self._fitted_s = Anchor(), 0.0, -math.inf

    def add_fix(self, lon: float, lat: float) -> str | None:
        """The CRS that puts the vehicle at this fix, turned as all the fixes show.

        None before any odometry, and for a receiver that repeats its last fix under water.
        """
        odometry = self._odometry
        if odometry is None or (lon, lat) == self._fix:
            return None
        self._fix = lon, lat
        self._anchor.add(odometry.x, odometry.y, lon, lat)
        if odometry.time_s >= self._fitted_s + _FIT_PERIOD_S and (fit := self._anchor.fit()):
            self._turn, self._fitted_s = fit.turn, odometry.time_s
        return anchored_crs(lon, lat, odometry.x, odometry.y, self._turn)

    def best_crs(self) -> str | None:
        """The one that fits all the fixes since the odometry last jumped."""
        fit = self._anchor.fit()
        return fit.crs if fit else None
