"""Out by dead reckoning and home by sonar, in simulation."""

import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sonar_core.config import FrameConfig
from sonar_core.ping import Odometry, Reading
from sonar_core.pose import Pose
from sonar_core.sidescan.builder import FrameBuilder
from sonar_nav_tr.config import GuidanceConfig, LocalizerConfig
from sonar_nav_tr.localizer import Estimate, State
from sonar_nav_tr.navigator import Navigator
from sonar_nav_tr.orders import Mode
from sonar_nav_tr.outcome import Code, Outcome
from sonar_sim.config import SeabedConfig, SonarConfig, VehicleConfig
from sonar_sim.follower import Follower
from sonar_sim.seabed import Clearing, Seabed
from sonar_sim.survey import STEP_S, Survey
from sonar_sim.truth import RouteTruth
from sonar_sim.vehicle import Vehicle

SONAR = SonarConfig(step_m=0.125)
INSIDE_95 = 5.991
"""Chi-squared with two degrees of freedom."""
_PATIENCE = 4
"""A return that takes this many times as long as the way out has no ending."""


class Mission(NamedTuple):
    seed: int
    path: np.ndarray
    vehicle: VehicleConfig
    seabed: Seabed
    sonar: SonarConfig = SONAR
    return_altitude_m: float = VehicleConfig.altitude_m


class Result(NamedTuple):
    outcome: Outcome | None
    home_m: float
    """How far from home the vehicle truly is when the order ends."""
    nearest_home_m: float
    off_track_m: np.ndarray
    error_m: np.ndarray
    mahalanobis: np.ndarray
    """Squared, of the true position under each estimate."""
    states: list[State]
    measured: dict[str, str]
    faults: list[str]

    @property
    def has_arrived(self) -> bool:
        return self.outcome is not None and self.outcome.code == Code.ARRIVED


class Dive:
    """A simulated vehicle that a Navigator guides, as the node does a real one."""

    def __init__(self, survey: Survey, navigator: Navigator) -> None:
        self.survey, self.navigator = survey, navigator
        self._builder = FrameBuilder(FrameConfig())
        self.reckoned: list[tuple[float, ...]] = []
        self.estimates: list[tuple[float, Estimate]] = []

    def feed(self, readings: list[Reading]) -> None:
        for reading in readings:
            if isinstance(reading, Odometry):
                self.reckoned.append(reading[:4])
                self.navigator.add_odometry(reading)
            for frame in self._builder.add(reading):
                if estimate := self.navigator.add_frame(frame):
                    self.estimates.append((frame.time_s, estimate))

    def fly(self, path: np.ndarray) -> None:
        """By dead reckoning."""
        follower = Follower(path)
        while follower.remaining_m > 0:
            self.feed(self.survey.steer(follower, self.survey.vehicle.reckoned))

    def obey(self, mode: Mode, steps: int) -> None:
        """Follows the navigator's goals until the order ends. Without one, it runs straight."""
        navigator, follower, leg = self.navigator, None, None
        navigator.follow(mode)
        for _ in range(steps):
            if navigator.outcome:
                return
            if (goal := navigator.goal) and goal.leg is not leg:
                follower, leg = Follower(goal.path.points[goal.leg]), goal.leg
            if follower is None:
                self.feed(self.survey.step(VehicleConfig.speed_m_s, 0))
                continue
            if follower.remaining_m <= 0:
                navigator.goal_reached(leg)
            if not navigator.outcome:
                self.feed(self.survey.steer(follower, navigator.guidance.pose))


def winding_path(rng: np.random.Generator, length_m: float) -> np.ndarray:
    """A point a metre: straights of 100 to 300 m between turns of 30 to 100 degrees."""
    turning: list[float] = []
    while len(turning) < length_m:
        radius_m, side = rng.uniform(15, 40), -np.sign(sum(turning)) or rng.choice([-1, 1])
        turning += [0.0] * rng.integers(100, 300)
        turning += [side / radius_m] * round(np.radians(rng.uniform(30, 100)) * radius_m)
    places = np.r_[0, np.cumsum(np.exp(1j * np.cumsum(turning[: int(length_m)])))]
    return np.c_[places.real, places.imag]


def drifting_vehicle(rng: np.random.Generator) -> VehicleConfig:
    current = rng.uniform(0.1, 0.35) * np.exp(1j * rng.uniform(0, 2 * np.pi))
    return VehicleConfig(
        current_x_m_s=current.real,
        current_y_m_s=current.imag,
        scale_error=rng.normal(0, 0.01),
        heading_drift_deg_h=rng.uniform(2, 10) * rng.choice([-1, 1]),
    )


def plain_mission(seed: int, length_m: float = 2000, featureless_m: float = 200) -> Mission:
    """A DVL and a calibrated sonar, and a featureless stretch in the middle."""
    rng = np.random.default_rng([seed, 6])
    path, vehicle = winding_path(rng, length_m), drifting_vehicle(rng)
    outbound = reckon(Vehicle(vehicle, seed), path)
    middle = outbound[round(len(outbound) * rng.uniform(0.3, 0.7))]
    clearings = [clearing(*middle[:2], featureless_m)] if featureless_m else []
    seabed = Seabed(SeabedConfig(seed=seed), clearings=clearings, cached_tiles=1500)
    return Mission(seed, path, vehicle, seabed)


def clearing(x: float, y: float, length_m: float) -> Clearing:
    """Wide enough that the whole swath is blank for `length_m` of a track through its middle."""
    return Clearing(x, y, np.hypot(length_m / 2, SONAR.range_m))


def fly(mission: Mission, route: Path | None = None) -> Result:
    """The route is kept only if it is given a path."""
    survey = Survey(mission.seabed, mission.sonar, mission.vehicle, mission.seed)
    navigator = Navigator(LocalizerConfig(), GuidanceConfig())
    dive = Dive(survey, navigator)
    with tempfile.TemporaryDirectory() as folder:
        navigator.teach(route or Path(folder) / "route")
        dive.fly(mission.path)
        turn, survey.vehicle.altitude_m = len(survey.truth), mission.return_altitude_m
        dive.obey(Mode.RETURN_HOME, _PATIENCE * turn)
        outcome, measured, faults = navigator.outcome, navigator.measured(), navigator.faults
        navigator.close()

    true = np.array(survey.truth)[:, :4]
    truth, estimates = RouteTruth(true, np.array(dive.reckoned), turn), dive.estimates
    errors = np.reshape([truth.at(time_s) - each.pose[:2] for time_s, each in estimates], (-1, 2))
    covariances = np.reshape([each.covariance[:2, :2] for _, each in estimates], (-1, 2, 2))
    return Result(
        outcome,
        home_m=survey.vehicle.pose.distance(Pose()),
        nearest_home_m=float(np.hypot(*true[turn:, 1:3].T).min()),
        off_track_m=truth.off_track_m,
        error_m=np.hypot(*errors.T),
        mahalanobis=np.einsum("ni,nij,nj->n", errors, np.linalg.inv(covariances), errors),
        states=[estimate.state for _, estimate in estimates],
        measured=measured,
        faults=faults,
    )


def reckoned_home_m(mission: Mission) -> float:
    """How far from home the same vehicle ends when it retraces its odometry."""
    vehicle = Vehicle(mission.vehicle, mission.seed)
    reckon(vehicle, reckon(vehicle, mission.path)[::-1, 2:])
    return vehicle.pose.distance(Pose())


def reckon(vehicle: Vehicle, path: np.ndarray) -> np.ndarray:
    """Flies a path with no sonar. (steps, 4): the true and the reckoned positions."""
    follower, places, speed_m_s = Follower(path), [], VehicleConfig.speed_m_s
    while follower.remaining_m > 0:
        vehicle.step(speed_m_s, follower.turn_rate(vehicle.reckoned, speed_m_s), STEP_S)
        places.append([*vehicle.pose[:2], *vehicle.reckoned[:2]])
    return np.array(places)
