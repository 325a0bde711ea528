"""A Kalman filter's state: the vehicle's pose, the currents, the calibration and the slope.

Odometry that is blind to a current draws a distorted route. So the pose is kept in true metres
from one node of the route, and `on_route` says where that is in the route frame.
"""

import cmath
import math
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from sonar_core.pose import Pose, wrap
from sonar_nav_tr import unknowns
from sonar_nav_tr.calibration import Calibration
from sonar_nav_tr.config import LocalizerConfig
from sonar_nav_tr.route import Route
from sonar_nav_tr.scatter import Scatter
from sonar_nav_tr.taught_track import PLAIN_STEP_M, TaughtTrack
from sonar_nav_tr.trail import NOMINAL_SPEED_M_S, Sounding, duration_s
from sonar_nav_tr.unknowns import COUNT, LIVE, PLACE, POSE, SLOPE, TAUGHT, YAW, LegIndices, X, Y

_POSITION_WALK_M, _HEADING_WALK = 0.01, math.radians(0.015)
"""Over a metre of travel; they grow with its root."""
_SLOPE_WALK = 0.003
"""The same for the seabed's slope, where the soundings show no change in it."""
_STEADY_M = 200.0
"""Odometry's error keeps its size and direction for about this far."""
_LEAST_UNSTEADY, _MOST_UNSTEADY = 0.1, 1.5
_VOUCHED_M = 64.0
"""After this far without a fix, all of odometry's stated noise is allowed for again."""
_CURRENT_CHANGE = 0.1
"""The share by which a current changes over `_STEADY_M`."""
_SOUNDING_SIGMA = 0.02
"""Of the slope along one frame."""
_SURPRISING = 4.0
"""A sounding's squared error over its variance: two standard deviations."""
SLIP, _SLIP_M = np.zeros(COUNT), 16.0
SLIP[POSE] = 0.1, 0.1, math.radians(0.05)
SLIP[LIVE.current], SLIP[LIVE.range] = 0.003, 0.0005
"""The standard deviations that a doubt of 1 adds over that distance."""
_MANOEUVRE = math.radians(15)
_EASE = np.zeros(COUNT)
_EASE[POSE] = 100.0, 100.0, 1.0
_EASE[TAUGHT.current] = _EASE[LIVE.current] = 0.2
_EASE[LIVE.range], _EASE[SLOPE] = 0.07, 0.01
"""The sizes of changes that count as equal on a straight."""


class Step(NamedTuple):
    """Motion by odometry. It may run backwards in time."""

    move: Pose
    duration_s: float

    @classmethod
    def between(cls, start: Pose, start_s: float, end: Pose, end_s: float) -> "Step":
        move = start.inverse() @ end
        return cls(move, float(duration_s(end_s - start_s, math.copysign(_length(move), move.x))))


@dataclass(frozen=True, eq=False)
class Belief:
    mean: np.ndarray
    """Laid out as in `unknowns`."""
    covariance: np.ndarray
    node: int
    adrift: bool
    """Whether odometry is taken to be blind to the current."""
    blind_m: float = 0.0
    """Travel since the last fix."""
    turned: float = 0.0
    """Radians that the vehicle has turned lately. It fades with each fix."""
    doubt: float = 0.0
    """How much worse than their settings odometry and fixes have lately been, as a variance."""
    scatter: Scatter = field(default_factory=Scatter)

    @property
    def pose(self) -> Pose:
        return Pose(self.mean[X].item(), self.mean[Y].item(), wrap(self.mean[YAW]))

    @property
    def _allowance(self) -> float:
        """The share of odometry's stated noise that is allowed for.

        Fixes that agree closely vouch for the odometry between them, but not for a longer gap.
        """
        return min(self.scatter.factor + (self.blind_m / _VOUCHED_M) ** 2, 1.0)

    def is_vague(self, config: LocalizerConfig) -> bool:
        """A current that has not been measured may have taken the vehicle far."""
        return self.adrift and sigma_m(self.covariance) > config.lost_sigma_m

    def calibration(self, leg: LegIndices) -> Calibration:
        return Calibration(self.mean[leg.mount], self.covariance[leg.mount, leg.mount])

    def current(self, leg: LegIndices) -> complex:
        return complex(*self.mean[leg.current])

    def put_at(self, pose: Pose, covariance: np.ndarray, node: int) -> "Belief":
        """Somewhere else, with what it knows of everything but the pose."""
        mean, whole = self.mean.copy(), self.covariance.copy()
        whole[POSE], whole[:, POSE] = 0, 0
        mean[POSE], whole[POSE, POSE] = pose, covariance
        return replace(self, mean=mean, covariance=whole, node=node)

    def centred_on(self, mean: np.ndarray) -> "Belief":
        """With another mean, and the covariance that it has about that one."""
        change = mean - self.mean
        change[YAW] = wrap(change[YAW])
        return replace(self, mean=mean, covariance=self.covariance + np.outer(change, change))

    def measured(self) -> dict[str, str]:
        """The live leg's current and calibration, for people to read."""
        missed = self.current(LIVE)
        return {
            "current that odometry misses (m/s)": f"{missed.real:+z.2f}, {missed.imag:+z.2f}",
            "speed correction": f"{self.mean[LIVE.speed]:+z.1%}",
            **self.calibration(LIVE).describe(),
        }

    def set_adrift(self, config: LocalizerConfig) -> "Belief":
        """With no trust left in odometry, as when a DVL has lost the bottom."""
        covariance = self.covariance.copy()
        current_sigma = unknowns.odometry_sigmas(config, adrift=True)[0]
        for leg in (TAUGHT, LIVE):
            covariance[leg.current, leg.current] += np.eye(2) * current_sigma**2
        return replace(self, covariance=covariance, adrift=True)

    def moved(self, step: Step, route: Route, config: LocalizerConfig) -> "Belief":
        """After a step, and at the node that it is then beside."""
        moved = self._reckoned(step, config)
        place, yaw = complex(*moved.mean[PLACE]), moved.mean[YAW]
        node = moved._taught.nearest_node(route, place, yaw, _length(step.move))
        return moved.at_node(node, route, config)

    def _reckoned(self, step: Step, config: LocalizerConfig) -> "Belief":
        mean, jacobian, distance_m = self.mean.copy(), np.eye(COUNT), _length(step.move)
        reckoned = cmath.rect(1, mean[YAW]) * complex(step.move.x, step.move.y)
        through_water = (1 + mean[LIVE.speed]) * reckoned
        mean[PLACE] += _xy(through_water + self.current(LIVE) * step.duration_s)
        mean[YAW] += step.move.yaw
        jacobian[PLACE, YAW] = _xy(1j * through_water)
        jacobian[PLACE, LIVE.speed] = _xy(reckoned)
        jacobian[PLACE, LIVE.current] = np.eye(2) * step.duration_s

        blind_m = max(self.blind_m + math.copysign(distance_m, step.duration_s), 0.0)
        noise = self._wander(LIVE, distance_m, step.duration_s, config)
        noise[SLOPE, SLOPE] = np.eye(2) * _SLOPE_WALK**2 * distance_m
        # An error of heading that builds up over the step swings the place by half of it.
        swing = np.r_[_xy(0.5j * through_water), 1]
        heading_variance = self._heading_variance(distance_m, blind_m, config)
        noise[POSE, POSE] += heading_variance * np.outer(swing, swing)
        noise += np.diag(SLIP**2) * self.doubt * distance_m / _SLIP_M
        covariance = jacobian @ self.covariance @ jacobian.T + noise
        turned = self.turned + step.move.yaw
        return replace(self, mean=mean, covariance=covariance, blind_m=blind_m, turned=turned)

    def _heading_variance(self, step_m: float, blind_m: float, config: LocalizerConfig) -> float:
        """What a step adds, if it ends `blind_m` from the last fix."""
        # A gyro's drift is steady, so its standard deviation grows with the distance.
        drift = _heading_drift(config) ** 2 * abs(blind_m**2 - self.blind_m**2)
        return drift * self._allowance + _HEADING_WALK**2 * step_m

    def at_node(self, node: int, route: Route, config: LocalizerConfig) -> "Belief":
        """The same place, measured from another node. The route drifted between the two."""
        if node == self.node:
            return self
        jacobian = self.to_node(node, route)
        apart_s = float(route.elapsed_s[node] - route.elapsed_s[self.node])
        apart_m = route.apart_m(node, self.node)
        noise = self._wander(TAUGHT, apart_m, -apart_s, config)
        if (skipped_m := apart_m - PLAIN_STEP_M) > 0:
            # A steady drift turns the route about the mean place of the stretch that is skipped.
            first, last = sorted((node, self.node))
            pivot = route.places[first : last + 1].mean()
            lever_m = min(abs(pivot - route.places[node]), skipped_m / 2)
            turned = _heading_drift(config) * skipped_m
            noise[POSE, POSE] += np.diag([turned * lever_m] * 2 + [turned]) ** 2
        covariance = jacobian @ self.covariance @ jacobian.T + noise
        return replace(self, mean=jacobian @ self.mean, covariance=covariance, node=node)

    def to_node(self, node: int, route: Route) -> np.ndarray:
        """The matrix that measures a state from another node."""
        apart = complex(route.places[node] - route.places[self.node])
        apart_s = float(route.elapsed_s[node] - route.elapsed_s[self.node])
        matrix = np.eye(COUNT)
        matrix[PLACE] -= _drift_jacobian(apart, apart_s)
        return matrix

    def _wander(
        self, leg: LegIndices, distance_m: float, duration_s: float, config: LocalizerConfig
    ) -> np.ndarray:
        """The covariance that a leg's changing current, and its odometry's noise, add."""
        # The steady part of odometry's error is in the state. The rest shows only over a distance.
        unsteady = min(max(self.blind_m / _STEADY_M, _LEAST_UNSTEADY), _MOST_UNSTEADY)
        share = config.odometry_error * math.sqrt(unsteady * self._allowance)
        change_m_s = share * NOMINAL_SPEED_M_S
        if self.adrift:
            change_m_s = math.hypot(change_m_s, _CURRENT_CHANGE * abs(self.current(leg)))
        variance = np.eye(2) * change_m_s**2 * distance_m / _STEADY_M
        noise = np.zeros((COUNT, COUNT))
        noise[leg.current, leg.current] = variance
        noise[PLACE, leg.current] = noise[leg.current, PLACE] = variance * duration_s / 2
        noise[PLACE, PLACE] = variance * duration_s**2 / 3
        noise[PLACE, PLACE] += np.eye(2) * _POSITION_WALK_M**2 * distance_m / 2
        return noise

    @property
    def _taught(self) -> TaughtTrack:
        return TaughtTrack(self.node, self.mean[TAUGHT.speed], self.current(TAUGHT))

    def sounded(self, sounding: Sounding) -> "Belief":
        reckoned = cmath.rect(1 + self.mean[LIVE.speed], self.mean[YAW]) * sounding.travel
        travel = reckoned + self.current(LIVE) * sounding.duration_s
        jacobian = np.zeros((1, COUNT))
        jacobian[0, SLOPE] = _xy(travel / abs(sounding.travel))
        surprise = sounding.rise_m / abs(sounding.travel) - jacobian @ self.mean
        expected = (jacobian @ self.covariance @ jacobian.T).item() + _SOUNDING_SIGMA**2
        # Where the slope along the track changes, that across it is likely to have changed too.
        covariance = self.covariance.copy()
        unexplained = max(surprise.item() ** 2 - _SURPRISING * expected, 0)
        covariance[SLOPE, SLOPE] += np.eye(2) * unexplained
        widened = replace(self, covariance=covariance)
        noise = np.array([[_SOUNDING_SIGMA**2]])
        return widened.given(jacobian, surprise, noise, self.learnable(jacobian))

    def gain(self, jacobian: np.ndarray, noise: np.ndarray) -> np.ndarray:
        shared = jacobian @ self.covariance
        return np.linalg.solve(shared @ jacobian.T + noise, shared).T

    def learnable(self, jacobian: np.ndarray) -> np.ndarray:
        """A projection onto the changes of the state that a measurement can show.

        On a straight, nothing shows the mounting, nor an error that distorts both legs alike. A
        filter that is left free there takes noise for evidence of them, and drifts. So it is given
        the least change of the pose, the currents and the ranges that has the same effect.
        """
        if abs(self.turned) > _MANOEUVRE:
            return np.eye(COUNT)
        shared = jacobian * _EASE**2
        return np.linalg.solve(shared @ jacobian.T, shared).T @ jacobian

    def given(
        self,
        jacobian: np.ndarray,
        innovation: np.ndarray,
        noise: np.ndarray,
        free: np.ndarray | None = None,
    ) -> "Belief":
        """Kalman's update, or Schmidt's if only the projection `free` of the state may change."""
        gain = self.gain(jacobian, noise)
        if free is not None:
            gain = free @ gain
        kept = np.eye(COUNT) - gain @ jacobian
        covariance = kept @ self.covariance @ kept.T + gain @ noise @ gain.T
        return replace(self, mean=self.mean + gain @ innovation, covariance=covariance)

    def on_route(self, route: Route) -> tuple[Pose, np.ndarray]:
        """The pose and its covariance in the route frame, by the nearest point of the track."""
        taught = self._taught
        abreast = taught.abreast(route, complex(*self.mean[PLACE]))
        x, y = (self.mean[PLACE] - _xy(taught.drift(abreast.apart, abreast.apart_s))).tolist()
        jacobian = np.eye(COUNT)[POSE]
        jacobian[PLACE] -= _drift_jacobian(abreast.apart, abreast.apart_s)
        jacobian[PLACE] -= np.outer(_xy(abreast.drifting), _xy(abreast.timing)) @ jacobian[PLACE]
        return Pose(x, y, wrap(self.mean[YAW])), jacobian @ self.covariance @ jacobian.T

    def offset_from(self, route: Route, entry: int) -> tuple[np.ndarray, np.ndarray]:
        """True metres from an entry of the taught track, as x and y, and their covariance."""
        place = route.trail.place[entry]
        apart = place - route.places[self.node]
        apart_s = route.trail.elapsed_s[entry] - route.elapsed_s[self.node]
        jacobian = np.eye(COUNT)[PLACE] - _drift_jacobian(apart, apart_s)
        offset = self.mean[PLACE] - _xy(place + self._taught.drift(apart, apart_s))
        return offset, jacobian @ self.covariance @ jacobian.T


def sigma_m(covariance: np.ndarray) -> float:
    """The standard deviation of a position in its worst direction."""
    (xx, xy), (_, yy) = covariance[:2, :2].tolist()
    return math.sqrt((xx + yy) / 2 + math.hypot((xx - yy) / 2, xy))


def _drift_jacobian(apart: complex, apart_s: float) -> np.ndarray:
    jacobian = np.zeros((2, COUNT))
    jacobian[:, TAUGHT.speed] = _xy(apart)
    jacobian[:, TAUGHT.current] = np.eye(2) * apart_s
    return jacobian


def _heading_drift(config: LocalizerConfig) -> float:
    """Radians a metre."""
    return math.radians(config.heading_error_deg_km / 1000)


def _length(move: Pose) -> float:
    return math.hypot(move.x, move.y)


def _xy(place: np.ndarray | complex) -> np.ndarray:
    return np.array([place.real, place.imag])
