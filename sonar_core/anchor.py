"""Ties odometry to the globe: the turn and shift that best fit the good satellite fixes."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from sonar_core import geodesy

_SPACING_M = 2.0
"""Fixes are kept this far apart, so that an hour at the quay counts as one place."""
_MAX_FIXES = 400
_SLACK_M = 20.0
_DRIFT_SHARE = 0.05
"""Two fixes agree with odometry if their distance does, within this much plus this share."""
_FIX_SIGMA_M = 2.0
"""The least error that a fix is taken to have."""
_INDEPENDENT_FIXES = 10
"""Errors of successive fixes are much alike, so many are worth only this few."""
_UNKNOWN_TURN = math.radians(2)
"""The standard deviation of odometry's north from true north, where fixes cannot show it."""
_ON_THE_GRID_M = 100.0
"""Odometry this near to the UTM coordinates of its fixes may be in those coordinates."""
_REWEIGHTINGS = 8
_OUTLIER_SIGMAS = 3.0
"""A fix that is this many typical errors out has half the weight."""


class Anchoring(NamedTuple):
    crs: str
    """That of the odometry's own coordinates."""
    turn: float
    """From the odometry's +y to true north, clockwise. 0 if the fixes could not show it."""
    residual_m: float
    """On each axis, between the fixes and the odometry."""
    agreement: float
    """The share of the fixes that move as the odometry does."""
    centre: tuple[float, float]
    turn_sigma: float

    def sigma_m(self, x: float, y: float) -> float:
        """On each axis, at a place: the residual, and what an error in the turn does there."""
        lever_m = math.dist((x, y), self.centre)
        return math.hypot(self.residual_m, self.turn_sigma * lever_m / math.sqrt(2))


class _Pair(NamedTuple):
    """The odometry's position, and the fix of that time."""

    x: float
    y: float
    lon: float
    lat: float


class Anchor:
    def __init__(self) -> None:
        self._pairs: list[_Pair] = []
        self._nearby: deque[_Pair] = deque(maxlen=_MAX_FIXES)
        self._spacing_m = _SPACING_M
        self._last_fix: tuple[float, float] | None = None
        self._held_from: tuple[float, float] = (0.0, 0.0)
        self.held_m = 0.0
        """The furthest that the odometry has gone while the fix stayed exactly the same."""

    def add(self, x: float, y: float, lon: float, lat: float) -> None:
        """The odometry's position at the time of a good fix."""
        if (lon, lat) == self._last_fix:  # A receiver under water may repeat its last fix.
            self.held_m = max(self.held_m, math.dist((x, y), self._held_from))
            return
        self._last_fix = (lon, lat)
        self._held_from = (x, y)
        if self._nearby and math.dist((x, y), self._nearby[0][:2]) >= self._spacing_m:
            self._pairs.append(self._typical_nearby())
            self._nearby.clear()
        self._nearby.append(_Pair(x, y, lon, lat))
        if len(self._pairs) > _MAX_FIXES:
            self._pairs = self._pairs[::2]
            self._spacing_m = 2 * self._spacing_m

    def __len__(self) -> int:
        """The places that have a fix."""
        return len(self._pairs) + bool(self._nearby)

    def fit(self) -> Anchoring | None:
        if not self._nearby:
            return None
        x, y, lon, lat = np.array([*self._pairs, self._typical_nearby()]).T
        middle = np.argsort(lat)[len(lat) // 2]
        local = geodesy.anchored_crs(lon[middle], lat[middle], 0, 0)
        odometry = x + 1j * y
        fixes = _complex(geodesy.reproject(np.c_[lon, lat], geodesy.WGS84, local))
        good = _consistent(odometry, fixes)
        centre, there, turn, turn_sigma, residual_m = _rigid_fit(odometry[good], fixes[good])

        place = geodesy.reproject((there.real, there.imag), local, geodesy.WGS84)
        utm = geodesy.utm_crs(*place)
        on_grid = _complex(geodesy.reproject(np.c_[lon, lat][good], geodesy.WGS84, utm))
        off_grid_m = float(np.sqrt(np.mean(np.abs(on_grid - odometry[good]) ** 2) / 2))
        if off_grid_m < _ON_THE_GRID_M and off_grid_m < residual_m + _FIX_SIGMA_M:
            crs = utm
            residual_m = off_grid_m
            turn_sigma = 0.0
        else:
            if off_grid_m < _ON_THE_GRID_M and not turn:
                turn = math.pi / 2 - geodesy.north_yaw(utm, centre.real, centre.imag)
            else:
                turn += math.pi / 2 - geodesy.north_yaw(local, there.real, there.imag)
            crs = geodesy.anchored_crs(place[0], place[1], centre.real, centre.imag, turn)
        agreement = float(good.mean())
        return Anchoring(crs, turn, residual_m, agreement, (centre.real, centre.imag), turn_sigma)

    def _typical_nearby(self) -> _Pair:
        """The fix of median latitude, since a receiver's first ones are often far out."""
        return sorted(self._nearby, key=lambda each: each.lat)[len(self._nearby) // 2]


def _complex(points: np.ndarray) -> np.ndarray:
    return points[:, 0] + 1j * points[:, 1]


def _consistent(odometry: np.ndarray, fixes: np.ndarray) -> np.ndarray:
    """Distances do not depend on the turn, so wild fixes show before it is known."""
    reckoned_m, fixed_m = (np.abs(each[:, None] - each) for each in (odometry, fixes))
    votes = (np.abs(reckoned_m - fixed_m) < _SLACK_M + _DRIFT_SHARE * reckoned_m).sum(axis=1)
    return votes > votes.max() / 2


def _rigid_fit(
    odometry: np.ndarray, fixes: np.ndarray
) -> tuple[complex, complex, float, float, float]:
    """Both centres, the turn between them and its sigma, and the residual on each axis."""
    weight = np.ones(len(fixes))
    for _ in range(_REWEIGHTINGS):
        centre, there = (complex(np.average(each, weights=weight)) for each in (odometry, fixes))
        arms = odometry - centre
        turn = float(np.angle(np.sum(weight * (fixes - there) * arms.conj())))
        errors_m = np.abs(fixes - there - arms * np.exp(1j * turn))
        typical_m = max(float(np.median(errors_m)), _FIX_SIGMA_M)
        weight = 1 / (1 + np.square(errors_m / (_OUTLIER_SIGMAS * typical_m)))

    radius_m = math.sqrt(np.average(np.abs(arms) ** 2, weights=weight))
    independent = min(len(fixes), _INDEPENDENT_FIXES)
    turn_sigma = typical_m / max(radius_m * math.sqrt(independent), 1e-9)
    if turn_sigma > _UNKNOWN_TURN and abs(turn) < _OUTLIER_SIGMAS * turn_sigma:
        turn = 0.0
        turn_sigma = _UNKNOWN_TURN
        errors_m = np.abs(fixes - there - arms)
    residual_m = math.sqrt(np.average(errors_m**2, weights=weight) / 2)
    return centre, there, turn, turn_sigma, residual_m
