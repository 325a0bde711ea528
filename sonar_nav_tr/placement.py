"""Where a view's cells lie in the route frame, given the state: the measurement model.

Each leg drew the seabed where its odometry and settings said. Both drawings are moved to where the
sound really went, and one affine map a leg is fitted to that. The two maps give the placement.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sonar_nav_tr.belief import SLIP, Belief
from sonar_nav_tr.echoes import NUDGE, RANGES, Echoes, Fit, nudged
from sonar_nav_tr.matchers.query import Query
from sonar_nav_tr.matchers.warp import Fix, Prediction
from sonar_nav_tr.route import Route
from sonar_nav_tr.trail import Trail
from sonar_nav_tr.unknowns import LIVE, TAUGHT, YAW, X, Y

_ITERATIONS = 3
_GATE = 16.8
"""Chi-squared with six degrees of freedom, at 99%."""
_LIVE_PINGS, _TAUGHT_PINGS = 9, 100
_SETTLED_CELLS = 1.0
_CLEAR_SCORE = 14.0
"""A bent view that scores less may have matched in part only."""
_CROSSED_M, _TURNED_M = 0.5, 0.5
"""How far relief seems to move when it is seen at right angles, and for each radian that a frame
turns, since features are made for a straight track."""
_DOUBT_STEP, _MOST_DOUBT = 2.0, 1e4
_DOUBT_MEMORY, _TURN_MEMORY = 0.7, 0.85
"""The share of each that is left after a fix."""


class _Linearisation(NamedTuple):
    live: np.ndarray
    """(COUNT + 1, points): the true places of the echoes, for a state and its nudges."""
    taught: np.ndarray
    matrix: np.ndarray
    jacobian: np.ndarray


class Placement:
    """Of one view, near one belief."""

    def __init__(self, query: Query, route: Route, belief: Belief) -> None:
        self._query, view = query, query.view
        reach_m = view.grid.shape[0] * view.grid.resolution_m / 2
        here = complex(view.pose.x, view.pose.y)
        now_s = query.trail.elapsed_s[view.track.centre]
        trail, past = (_counted_from(each, here, now_s) for each in (query.trail, query.past))
        pings = ((np.arange(_LIVE_PINGS) + 0.5) * len(trail.place) / _LIVE_PINGS).astype(int)
        self._live = Echoes.across(trail.at(pings), query.reach_m, past)
        self._from_cells = _shift(-here) @ view.grid.matrix()

        self._node, self._node_yaw = complex(route.places[belief.node]), route.poses[belief.node, 2]
        trail = route.trail.at(route.entries_round(belief.node, reach_m, most=_TAUGHT_PINGS))
        trail = _counted_from(trail, self._node, route.elapsed_s[belief.node])
        self._taught = self._under_view(Echoes.across(trail, reach_m, trail), belief.mean[None])
        self._live_fit, self._taught_fit = Fit(self._live), Fit(self._taught)
        self._linearisations: dict[bytes, _Linearisation] = {}

    def _under_view(self, taught: Echoes, state: np.ndarray) -> Echoes:
        """Those that lie nearest to the live ones, weighted by how near."""
        apart_m = np.abs(taught.true(state, TAUGHT, 0.0).T - self._live_true(state)).min(axis=1)
        kept = np.argsort(apart_m)[: 2 * len(self._live.weight)]
        spacing_m = np.diff(RANGES).max() * self._query.reach_m / 2
        remoteness = apart_m[kept] / max(spacing_m, apart_m.min())
        weight = taught.weight[kept] / (1 + remoteness**4)
        return Echoes(taught.trail.at(kept), taught.port_m[kept], weight, taught.past)

    def _live_true(self, states: np.ndarray) -> np.ndarray:
        turn = states[:, YAW, None] - self._query.view.pose.yaw
        place = states[:, X, None] + 1j * states[:, Y, None] - self._node
        return place + self._live.true(states, LIVE, turn)

    def matrices(self, states: np.ndarray) -> np.ndarray:
        """(states, 3, 3): from (column, row) of the view to the route frame."""
        return self._fitted(states, self._live_true(states), self._taught.true(states, TAUGHT, 0.0))

    def _fitted(self, states: np.ndarray, live: np.ndarray, taught: np.ndarray) -> np.ndarray:
        turn = states[:, YAW] - self._query.view.pose.yaw
        live_map = self._live_fit.to(live, turn)
        taught_map = self._taught_fit.to(taught, np.zeros_like(turn))
        return _shift(self._node) @ np.linalg.solve(taught_map, live_map) @ self._from_cells

    def linearised(self, state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The matrix, and the (6, COUNT) warp that each unknown gives it."""
        near = self._linearisation(state)
        return near.matrix, near.jacobian

    def _linearisation(self, state: np.ndarray) -> _Linearisation:
        """It is kept, since predicting, weighing and correcting all start from the same state."""
        if (key := state.tobytes()) not in self._linearisations:
            states = nudged(state)
            live, taught = self._live_true(states), self._taught.true(states, TAUGHT, 0.0)
            matrices = self._fitted(states, live, taught)
            jacobian = self._query.axes.warp(matrices[0], matrices[1:]).T / NUDGE
            self._linearisations[key] = _Linearisation(live, taught, matrices[0], jacobian)
        return self._linearisations[key]

    def predicted(self, belief: Belief) -> Prediction:
        matrix, jacobian = self.linearised(belief.mean)
        return Prediction(matrix, jacobian @ belief.covariance @ jacobian.T)

    def corrected(self, belief: Belief, fix: Fix, near: Belief | None = None) -> Belief:
        """An iterated Kalman update, which starts from `near` if that is a better guess."""
        weakness = max(_CLEAR_SCORE / fix.score, 1) if fix.score else 1
        modelled = fix.covariance + weakness**2 * self._misfit(near or belief)
        noise = belief.scatter.factor * modelled
        state = (near or belief).mean
        for _ in range(_ITERATIONS):
            matrix, jacobian = self.linearised(state)
            missed = self._query.axes.warp(matrix, fix.matrix)
            innovation = missed + jacobian @ (state - belief.mean)
            doubted, widened = _doubted(belief, jacobian, innovation, noise)
            updated = doubted.given(jacobian, innovation, widened, belief.learnable(jacobian))
            settled = np.abs(jacobian @ (updated.mean - state)).max() < _SETTLED_CELLS
            state = updated.mean
            if settled:
                break
        turned, doubt = _TURN_MEMORY * updated.turned, _DOUBT_MEMORY * updated.doubt
        predicted = jacobian @ belief.covariance @ jacobian.T
        scatter = belief.scatter.after(innovation, predicted, modelled)
        return replace(updated, blind_m=0.0, turned=turned, doubt=doubt, scatter=scatter)

    def _misfit(self, belief: Belief) -> np.ndarray:
        """The covariance of what the model leaves out."""
        near = self._linearisation(belief.mean)
        variance = self._live_fit.left_m2(near.live, belief.covariance)
        variance += self._taught_fit.left_m2(near.taught, belief.covariance)
        crossing = math.sin(belief.mean[YAW] - self._node_yaw) ** 2
        variance += (_CROSSED_M * crossing) ** 2 + (_TURNED_M * self._query.turned) ** 2
        return np.eye(6) * variance / self._query.view.grid.resolution_m**2


def _doubted(
    belief: Belief, jacobian: np.ndarray, innovation: np.ndarray, noise: np.ndarray
) -> tuple[Belief, np.ndarray]:
    """A fix outside the gate shows that odometry, or the fix, is worse than was thought."""
    doubt = belief.doubt
    while True:
        covariance = belief.covariance + np.diag((doubt - belief.doubt) * SLIP**2)
        widened = noise * math.sqrt(1 + doubt)
        total = jacobian @ covariance @ jacobian.T + widened
        if doubt > _MOST_DOUBT or innovation @ np.linalg.solve(total, innovation) < _GATE:
            return replace(belief, covariance=covariance, doubt=doubt), widened
        doubt = _DOUBT_STEP * doubt + 1


def _counted_from(trail: Trail, place: complex, elapsed_s: float) -> Trail:
    return trail._replace(
        place=trail.place - place, nadir=trail.nadir - place, elapsed_s=trail.elapsed_s - elapsed_s
    )


def _shift(by: complex) -> np.ndarray:
    return np.array([[1, 0, by.real], [0, 1, by.imag], [0, 0, 1]])
