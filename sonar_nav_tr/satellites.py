"""The CRS of the odometry: as it was given, or from satellite fixes as they come."""

import math

from sonar_core.anchor import Anchor
from sonar_core.continuity import is_jump
from sonar_core.geodesy import anchored_crs
from sonar_core.ping import Odometry
from sonar_nav_tr.position import SatelliteFix

_FIT_PERIOD_S = 5.0


class Satellites:
    def __init__(self) -> None:
        self.given: str | None = None
        """A CRS that the vehicle states itself. Fixes are then not needed."""
        self._since_m = 0.0
        """Travel since the latest fix."""
        self._is_new = False
        self._odometry: Odometry | None = None
        self._fix: tuple[float, float] | None = None
        self._latest: str | None = None
        self._anchor, self._turn, self._fitted_s = Anchor(), 0.0, -math.inf

    @property
    def crs(self) -> str | None:
        """The one that puts the vehicle at its latest fix, turned as all the fixes show."""
        return self.given or self._latest

    def best_crs(self) -> str | None:
        """The one that fits all the fixes."""
        if self.given or not (fit := self._anchor.fit()):
            return self.given
        return fit.crs

    def take(self, crs: str, odometry: Odometry) -> tuple[SatelliteFix, bool]:
        """The latest fix for this odometry, and whether it is new since the last call."""
        is_new, self._is_new = self._is_new, False
        return SatelliteFix(crs, odometry, self._since_m), is_new

    def add_odometry(self, odometry: Odometry) -> None:
        last, self._odometry = self._odometry or odometry, odometry
        if odometry.time_s < last.time_s or is_jump(last, odometry):
            self.forget()
        else:
            self._since_m += last.pose.distance(odometry.pose)

    def add_fix(self, lon: float, lat: float) -> None:
        odometry = self._odometry
        # A receiver under water may repeat its last fix.
        if self.given or odometry is None or (lon, lat) == self._fix:
            return
        self._fix, self._since_m, self._is_new = (lon, lat), 0.0, True
        self._anchor.add(odometry.x, odometry.y, lon, lat)
        if odometry.time_s >= self._fitted_s + _FIT_PERIOD_S and (fit := self._anchor.fit()):
            self._turn, self._fitted_s = fit.turn, odometry.time_s
        self._latest = anchored_crs(lon, lat, odometry.x, odometry.y, self._turn)

    def forget(self) -> None:
        """The odometry's frame may have moved, so the fixes so far say nothing of it."""
        self._latest = self._fix = None
        self._anchor, self._turn, self._fitted_s = Anchor(), 0.0, -math.inf
