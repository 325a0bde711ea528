"""How far each stretch of each line must move, so that the boulders that they share coincide."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from sonar_core.detection import Detection
from sonar_perception.geohazard.line import Line
from sonar_perception.geohazard.links import Link, Seen

_KNOT_M, _KNOT_TURN = 16.0, math.radians(30)
_DRIFT_M = 0.2
"""How much navigation error changes from one knot to the next, on a straight run."""
_SURE_PAIR_M, _LONE_PAIR_M = 0.5, 2.0
_OUTLIER_ROUNDS = 3


class Shift(NamedTuple):
    time_s: np.ndarray
    """(knots,)"""
    by_m: np.ndarray
    """(knots, 2)"""

    def at(self, time_s: np.ndarray | float) -> np.ndarray:
        """(..., 2). Without a time, that of the first knot."""
        known_s = np.nan_to_num(time_s)
        return np.stack([np.interp(known_s, self.time_s, axis) for axis in self.by_m.T], axis=-1)


NO_SHIFT = Shift(np.zeros(1), np.zeros((1, 2)))


class _Knots(NamedTuple):
    first: int
    """Its place among the unknowns."""
    time_s: np.ndarray
    turned: np.ndarray
    """The angle from each to the next."""


def shifts(
    sigmas_m: Mapping[Line, float], links: Sequence[Link], unshifted: Mapping[Seen, Detection]
) -> dict[Line, Shift]:
    """By least squares. Each line moves in proportion to the variance of its navigation."""
    if not links:
        return dict.fromkeys(sigmas_m, NO_SHIFT)
    knots, count = {}, 0
    for line in sigmas_m:
        knots[line] = _knots(line, count)
        count += len(knots[line].time_s)
    prior = sparse.block_diag([_prior(knots[line], sigma) for line, sigma in sigmas_m.items()])
    pairs = _picker([each.a for each in links], knots, count)
    pairs -= _picker([each.b for each in links], knots, count)
    apart_m = np.array([np.subtract(unshifted[b].pose, unshifted[a].pose)[:2] for a, b, _ in links])
    pair_m = np.array([_SURE_PAIR_M if each.sure else _LONE_PAIR_M for each in links])
    weight = pair_m**-2
    for _ in range(_OUTLIER_ROUNDS):
        weighted = pairs.T @ sparse.diags(weight)
        by_m = spsolve((prior + weighted @ pairs).tocsc(), weighted @ apart_m).reshape(-1, 2)
        weight = 1 / (pair_m**2 + np.square(pairs @ by_m - apart_m).sum(axis=1))
    return {
        line: Shift(time_s, by_m[first : first + len(time_s)])
        for line, (first, time_s, _) in knots.items()
    }


def _knots(line: Line, first: int) -> _Knots:
    if len(track := line.track) < 2:
        return _Knots(first, np.zeros(1), np.zeros(0))
    yaw = np.unwrap(track["yaw"])
    travel_m = np.hypot(np.diff(track["x"]), np.diff(track["y"]))
    progress = np.r_[0, np.cumsum(travel_m / _KNOT_M)].astype(int)
    turning = (yaw // _KNOT_TURN).astype(int)
    chosen = np.flatnonzero(np.r_[True, np.diff(progress) > 0] | _is_new_heading(turning, yaw))
    time_s = np.maximum.accumulate(track["time_s"][chosen])
    return _Knots(first, time_s, np.abs(np.diff(yaw[chosen])))


def _is_new_heading(turning: np.ndarray, yaw: np.ndarray) -> np.ndarray:
    """Where a turn has gone a further step. A heading that wavers about a step does not count."""
    new, last = np.zeros(len(yaw), bool), yaw[0]
    for index in np.flatnonzero(np.diff(turning)) + 1:
        if abs(yaw[index] - last) > _KNOT_TURN / 2:
            new[index], last = True, yaw[index]
    return new


def _prior(knots: _Knots, sigma_m: float) -> sparse.csr_matrix:
    """A line stays near its navigation, and its error changes slowly.

    The error of a lever arm or a layback turns with the vehicle, so a turn loosens that.
    """
    count = len(knots.time_s)
    each = sparse.identity(count, format="csr")
    steps = each[1:] - each[:-1]
    step_m = _DRIFT_M + sigma_m * knots.turned
    return each / (count * sigma_m**2) + steps.T @ steps.multiply(step_m[:, None] ** -2)


def _picker(seen: list[Seen], knots: Mapping[Line, _Knots], count: int) -> sparse.csr_matrix:
    """(sightings, knots): the weights that give each sighting its line's shift at its time."""
    places = []
    for each in seen:
        first, time_s, _ = knots[each.line]
        places.append(first + np.interp(np.nan_to_num(each.time_s), time_s, range(len(time_s))))
    share, before = np.modf(places)
    rows = np.tile(np.arange(len(seen)), 2)
    columns = np.r_[before, np.ceil(places)].astype(int)
    return sparse.csr_matrix((np.r_[1 - share, share], (rows, columns)), (len(seen), count))
