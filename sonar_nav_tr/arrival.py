"""Whether a vehicle at the end of its path is at the end of its route."""

import math

import numpy as np
from scipy.special import ndtri

from sonar_nav_tr.belief import sigma_m
from sonar_nav_tr.outcome import Code, Outcome
from sonar_nav_tr.position import Position
from sonar_nav_tr.route import Route

CONFIDENCE = 0.95
_QUANTILES = ndtri((np.arange(100) + 0.5) / 100)
_ERRORS = np.dstack(np.meshgrid(_QUANTILES, _QUANTILES)).reshape(-1, 2)
"""Equally likely errors of a position with unit covariance."""


def judge(position: Position | None, route: Route, home: bool, radius_m: float) -> Outcome:
    if position is None or not (position.confirmed and position.stands):
        return Outcome(Code.UNCONFIRMED, "the path has ended, with no confirmation by sonar")
    offset, covariance = position.belief.offset_from(route, 0 if home else -1)
    distance_m = math.hypot(*offset)
    where = f"{distance_m:.1f} m from the route's end, give or take {sigma_m(covariance):.1f} m"
    if chance_within(offset, covariance, radius_m) >= CONFIDENCE:
        return Outcome(Code.ARRIVED, where)
    code = Code.MISSED if distance_m > radius_m else Code.UNCONFIRMED
    return Outcome(code, f"the path has ended {where}")


def chance_within(offset: np.ndarray, covariance: np.ndarray, radius_m: float) -> float:
    variances, directions = np.linalg.eigh(covariance)
    places = offset + (_ERRORS * np.sqrt(np.abs(variances))) @ directions.T
    return float((np.hypot(*places.T) <= radius_m).mean())
