"""Where a leg's echoes truly came from, given its errors, and the affine map that best says so."""

from typing import NamedTuple

import numpy as np

from sonar_nav_tr.trail import Trail
from sonar_nav_tr.unknowns import COUNT, SLOPE, LegIndices

NUDGE = 1e-5
RANGES = np.array([-0.8, -0.45, -0.15, 0.15, 0.45, 0.8])
"""Where each ping is sampled, as shares of its reach to port."""
_LATEST_S = 5.0
_KNOWN_BEND, _UNKNOWN_BEND = 0.5, 1.5
"""How far a bend in a view shifts its match, against the bend's own size. The match settles on the
part that fits the prediction, so a bend that was not predicted hides the most."""


class Echoes(NamedTuple):
    """Some points of a leg's swath, as (points,) arrays."""

    trail: Trail
    port_m: np.ndarray
    weight: np.ndarray
    past: Trail
    """The track that they lie along, from somewhat earlier."""

    @classmethod
    def across(cls, trail: Trail, reach_m: float, past: Trail) -> "Echoes":
        count = len(trail.place)
        trail = trail.at(np.repeat(np.arange(count), len(RANGES)))
        port_m = np.tile(RANGES * reach_m, count)
        # Each stands for the seabed that it sweeps, which inside a turn is little or none.
        swept = np.abs(trail.velocity) - trail.turn_rate * port_m
        return cls(trail, port_m, np.maximum(swept, 1e-3), past.extended(_LATEST_S))

    @property
    def drawn(self) -> np.ndarray:
        return self.trail.nadir + 1j * self.trail.heading * self.port_m

    def true(self, states: np.ndarray, leg: LegIndices, turn: np.ndarray | float) -> np.ndarray:
        """(states, points): where the echoes came from, in the route frame's axes.

        The trail's places and times count from the vehicle's, and its axes are `turn` from those.
        """
        trail, error = self.trail, states.T[:, :, None]
        current = error[leg.current_x] + 1j * error[leg.current_y]
        slope = error[SLOPE.start] + 1j * error[SLOPE.start + 1]
        axes, latency_s = np.exp(1j * turn), error[leg.latency]
        latencies_s, which = np.unique(latency_s[:, 0], return_inverse=True)
        place, heading = self.past.when(trail.elapsed_s - latencies_s[:, None])
        reckoned, heading = axes * place[which], axes * heading[which]
        vehicle = (1 + error[leg.speed]) * reckoned + current * (trail.elapsed_s - latency_s)
        lever = (trail.nadir - trail.place) / trail.heading
        lever = lever + error[leg.ahead] + 1j * error[leg.port]
        to_port = 1j * heading * np.exp(1j * error[leg.yaw])
        # Ranges run along the slope from its nearest point, which is uphill of the sonar.
        rise = (slope * to_port.conj()).real
        down_slope_m = self.port_m * (1 + error[leg.range]) + trail.altitude_m * rise
        return vehicle + heading * lever + to_port * (down_slope_m / np.sqrt(1 + rise**2))


class Fit:
    """Least-squares affine maps from where echoes were drawn to other places."""

    _STIFFNESS_M = 0.05
    """Along an axis that the echoes span less of than this, the map is taken to be rigid."""

    def __init__(self, echoes: Echoes) -> None:
        self._drawn, self._weight = echoes.drawn, echoes.weight / echoes.weight.sum()
        self._basis = np.c_[self._drawn.real, self._drawn.imag, np.ones(len(self._drawn))]
        weighted = self._basis.T * self._weight
        normal = weighted @ self._basis + np.diag([1, 1, 0]) * self._STIFFNESS_M**2
        self._solver = np.linalg.solve(normal, weighted)

    def to(self, places: np.ndarray, turn: np.ndarray) -> np.ndarray:
        """(states, 3, 3), for (states, points) places that are roughly `turn` from the drawn."""
        axes = np.exp(1j * turn)[:, None]
        columns = (places - axes * self._drawn) @ self._solver.T + axes * [1, 1j, 0]
        last_row = np.broadcast_to([0.0, 0.0, 1.0], columns.shape)
        return np.stack([columns.real, columns.imag, last_row], axis=1)

    def left_m2(self, places: np.ndarray, covariance: np.ndarray) -> float:
        """The variance of a match from what no affine map follows, for a nudged state's places."""
        left = places - places @ self._solver.T @ self._basis.T
        changes = (left[1:] - left[0]) / NUDGE
        unknown = (changes.conj() * (covariance @ changes)).real.sum(axis=0)
        return float(
            self._weight @ (np.abs(_KNOWN_BEND * left[0]) ** 2 + _UNKNOWN_BEND**2 * unknown)
        )


def nudged(state: np.ndarray) -> np.ndarray:
    """The state, and then the state with each unknown changed a little."""
    return state + NUDGE * np.eye(COUNT + 1, COUNT, -1)
