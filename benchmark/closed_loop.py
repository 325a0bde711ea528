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
from sonar_nav_tr.localizer import State
from sonar_nav_tr.navigator import Mode, Navigator
from sonar_sim.config import SeabedConfig, SonarConfig, VehicleConfig
from sonar_sim.follower import Follower
from sonar_sim.seabed import Clearing, Seabed
from sonar_sim.survey import STEP_S, Survey
from sonar_sim.truth import RouteTruth
from sonar_sim.vehicle import Vehicle

SONAR = SonarConfig(step_m=0.125)


class Outcome(NamedTuple):
    home_m: float
    reckoned_home_m: float
    """How far from home the same vehicle ends when it retraces its odometry."""
    off_track_m: np.ndarray
    error_m: np.ndarray
    mahalanobis: np.ndarray
    """Squared, of the true position under each estimate."""
    states: list[State]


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


def fly(seed: int, length_m: float = 2000, featureless_m: float = 200) -> Outcome:
    rng = np.random.default_rng([seed, 6])
    path, vehicle = winding_path(rng, length_m), drifting_vehicle(rng)
    # Wide enough that the whole swath is blank for `featureless_m` of the track.
    radius_m = np.hypot(featureless_m / 2, SONAR.range_m) * bool(featureless_m)
    by_odometry = Vehicle(vehicle, seed)
    outbound = _reckon(by_odometry, path, vehicle)
    clearing = Clearing(*outbound[round(len(outbound) * rng.uniform(0.3, 0.7)), :2], radius_m)
    _reckon(by_odometry, outbound[::-1, 2:], vehicle)

    seabed = Seabed(SeabedConfig(seed=seed), clearings=[clearing], cached_tiles=1500)
    survey, builder = Survey(seabed, SONAR, vehicle, seed), FrameBuilder(FrameConfig())
    navigator = Navigator(LocalizerConfig(), GuidanceConfig())
    reckoned, estimates = [], []

    def feed(readings: list[Reading]) -> None:
        for reading in readings:
            if isinstance(reading, Odometry):
                reckoned.append(reading[:4])
                navigator.add_odometry(reading)
            for frame in builder.add(reading):
                if estimate := navigator.add_frame(frame):
                    estimates.append((frame.time_s, estimate))

    with tempfile.TemporaryDirectory() as folder:
        navigator.teach(Path(folder) / "route")
        follower = Follower(path)
        while follower.remaining_m > 0:
            feed(survey.steer(follower, survey.vehicle.reckoned))
        turn, guidance, sent = len(survey.truth), navigator.guidance, None
        navigator.follow(Mode.RETURN_HOME)
        feed(survey.step(vehicle.speed_m_s, 0))
        while len(survey.truth) < 3 * turn:
            if guidance.path and guidance.leg and guidance.leg is not sent:
                follower, sent = Follower(guidance.path.points[guidance.leg]), guidance.leg
            if follower.remaining_m <= 0:
                break
            feed(survey.steer(follower, guidance.pose))
        navigator.close()

    truth = RouteTruth(np.array(survey.truth)[:, :4], np.array(reckoned), turn)
    errors = np.array([truth.at(time_s) - each.pose[:2] for time_s, each in estimates])
    information = np.linalg.inv([each.covariance[:2, :2] for _, each in estimates])
    return Outcome(
        home_m=survey.vehicle.pose.distance(Pose()),
        reckoned_home_m=by_odometry.pose.distance(Pose()),
        off_track_m=truth.off_track_m,
        error_m=np.hypot(*errors.T),
        mahalanobis=np.einsum("ni,nij,nj->n", errors, information, errors),
        states=[estimate.state for _, estimate in estimates],
    )


def _reckon(vehicle: Vehicle, path: np.ndarray, config: VehicleConfig) -> np.ndarray:
    """Flies a path with no sonar. (steps, 4): the true and the reckoned positions."""
    follower, places = Follower(path), []
    while follower.remaining_m > 0:
        turn_rate = follower.turn_rate(vehicle.reckoned, config.speed_m_s)
        vehicle.step(config.speed_m_s, turn_rate, STEP_S)
        places.append([*vehicle.pose[:2], *vehicle.reckoned[:2]])
    return np.array(places)
