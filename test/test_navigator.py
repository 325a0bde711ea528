"""Every order ends in an outcome, and only a confirmed position is an arrival."""

import cmath
import math
from contextlib import closing, suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy.stats import ncx2

from benchmark import closed_loop, endless, missions
from sonar_core.config import FrameConfig
from sonar_core.errors import InputError
from sonar_core.geodesy import WGS84, anchored_crs, reproject
from sonar_core.ping import Odometry, Ping, Side
from sonar_core.sidescan.builder import FrameBuilder
from sonar_nav_tr.arrival import chance_within
from sonar_nav_tr.config import GuidanceConfig, LocalizerConfig
from sonar_nav_tr.navigator import Navigator
from sonar_nav_tr.orders import Mode
from sonar_nav_tr.outcome import Code
from sonar_nav_tr.route import Route

CURRENT = "current that odometry misses (m/s)"


class Line:
    """A vehicle on the x axis, which is teaching from x = 0."""

    def __init__(self, path, crs=None, **limits):
        self.navigator = Navigator(LocalizerConfig(), GuidanceConfig(**limits))
        self.navigator.crs, self.x, self.time_s, self.shift_m = crs, 0.0, 100.0, 0.0
        self.navigator.teach(path)

    def run(self, to_m, sides=Side):
        builder = FrameBuilder(FrameConfig())
        for reading in endless.run(self.x, to_m, self.time_s + 3):
            if isinstance(reading, Odometry):
                reading = reading._replace(x=reading.x + self.shift_m)
                self.navigator.add_odometry(reading)
            if not isinstance(reading, Ping) or reading.side in sides:
                for frame in builder.add(reading):
                    self.navigator.add_frame(frame)
        self.x, self.time_s = to_m, reading.time_s

    def go_home(self, to_m=-2, sides=Side):
        self.navigator.follow(Mode.RETURN_HOME)
        self.run(to_m, sides)
        return self.navigator.outcome and self.navigator.outcome.code


@pytest.fixture
def line(tmp_path):
    made = []
    yield lambda **settings: made.append(Line(tmp_path / "route", **settings)) or made[0]
    made[0].navigator.close()


def test_it_arrives_where_sonar_confirms_it_and_keeps_the_last_stretch(line):
    vehicle = line()
    vehicle.run(108)
    assert vehicle.go_home() == Code.ARRIVED
    assert vehicle.navigator.route.track()[0].x[-1] == approx(108, abs=0.3)
    assert (vehicle.navigator.mode, vehicle.navigator.handover) == (Mode.IDLE, "")


def test_without_a_sonar_it_follows_the_trail_and_does_not_claim_to_be_home(line):
    vehicle = line()
    vehicle.run(60, sides=())
    assert vehicle.go_home(30, sides=()) is None
    assert vehicle.navigator.goal.path.points[-1] == approx((0, 0), abs=0.1)
    assert "no seabed" in vehicle.navigator.faults[0]
    vehicle.run(-2, sides=())
    assert vehicle.navigator.outcome.code == Code.UNCONFIRMED and vehicle.navigator.handover
    vehicle.navigator.stop()
    assert not vehicle.navigator.handover and vehicle.navigator.outcome.code == Code.UNCONFIRMED


@settings(max_examples=25)
@given(st.lists(st.sampled_from(["teach", "repeat", "return_home", "stop", "restart", 0.5, 9, -9])))
def test_any_run_of_orders_leaves_a_mode_and_an_outcome_that_agree(tmp_path_factory, events):
    folder, x = tmp_path_factory.mktemp("orders"), 0.0
    with closing(Navigator(LocalizerConfig(), GuidanceConfig())) as navigator:
        for number, event in enumerate(events, 1):
            if event == "teach":
                navigator.teach(folder / str(number), number * 10.0)
            elif event in ("stop", "restart"):
                getattr(navigator, event)()
            elif isinstance(event, str):
                with suppress(InputError):
                    navigator.follow(Mode(event))
            else:
                navigator.add_odometry(Odometry(number * 10.0 + 1, x := x + event, 0, 0))
            navigator.prepare(0.01)
            outcome = navigator.outcome
            assert outcome or navigator.mode == navigator.order
            assert not (outcome and outcome.code == Code.ARRIVED)
            assert not navigator.handover or (outcome.hands_over and navigator.goal is None)


def test_a_long_trail_is_on_disk_before_teaching_ends(line):
    vehicle = line()
    for x in range(600):
        vehicle.navigator.add_odometry(Odometry(x + 1.0, x, 0, 0))
    vehicle.navigator.prepare(0)
    with Route.open(vehicle.navigator.route.path) as route:
        assert route.track()[0].x[-1] > 250


@pytest.mark.parametrize(
    ("limit", "code"),
    [({"handover_distance_m": 50}, Code.NO_FIX), ({"handover_sigma_m": 2}, Code.UNCERTAIN)],
)
def test_without_fixes_it_goes_on_and_then_hands_over_for_good(line, limit, code):
    vehicle = line(**limit)
    vehicle.run(300, sides=())
    assert vehicle.go_home(280, sides=()) is None
    vehicle.run(60, sides=())
    assert vehicle.navigator.outcome.code == code and vehicle.navigator.goal is None
    vehicle.run(-2, sides=())
    assert vehicle.navigator.outcome.code == code


def test_a_limit_that_is_changed_applies_to_the_running_order(line):
    vehicle = line()
    vehicle.run(100, sides=())
    assert vehicle.go_home(50, sides=()) is None
    vehicle.navigator.set_limits(GuidanceConfig(handover_distance_m=40))
    vehicle.run(48, sides=())
    assert vehicle.navigator.outcome.code == Code.NO_FIX


def test_a_follower_that_stops_short_has_missed(line):
    vehicle = line()
    vehicle.run(108)
    assert vehicle.go_home(12) is None
    vehicle.navigator.goal_reached(vehicle.navigator.goal.leg)
    assert vehicle.navigator.outcome.code == Code.MISSED and vehicle.navigator.handover


def test_circling_ends_the_order(line):
    vehicle = line()
    vehicle.run(108)
    vehicle.go_home(30)
    for step in range(1, 300):
        angle = step / 8
        place = 30 - 8j + 8j * cmath.exp(1j * angle)
        odometry = Odometry(vehicle.time_s + step / 1.5, place.real, place.imag, math.pi + angle)
        vehicle.navigator.add_odometry(odometry)
    assert vehicle.navigator.outcome.code == Code.NO_PROGRESS


def test_a_jump_back_in_time_interrupts_the_order(line):
    vehicle = line()
    vehicle.run(40, sides=())
    vehicle.go_home(30, sides=())
    vehicle.navigator.restart()
    assert vehicle.navigator.outcome.code == Code.INTERRUPTED and vehicle.navigator.handover


def test_it_says_when_one_side_is_dead_on_both_legs(line):
    vehicle = line()
    vehicle.run(170, sides=[Side.PORT])
    assert "only port" in vehicle.navigator.faults[0]
    vehicle.go_home(60, sides=[Side.PORT])
    assert "there can be no fix" in vehicle.navigator.faults[0]


def test_a_later_dive_has_a_goal_from_its_satellite_fix(line):
    vehicle = line(crs=anchored_crs(11, 58, 0, 0))
    vehicle.run(130)
    navigator = vehicle.navigator
    navigator.load(navigator.route.path)
    navigator.restart()
    # Its odometry counts from elsewhere, and its fix is 4 m out.
    vehicle.x, vehicle.shift_m, navigator.crs = 10.0, 500.0, anchored_crs(11, 58, 496, 0)
    vehicle.run(11)
    navigator.follow(Mode.REPEAT)
    vehicle.run(12)
    assert navigator.guidance.pose[:2] == approx((16, 0), abs=0.5) and navigator.goal
    vehicle.run(135)
    assert navigator.outcome.code == Code.ARRIVED
    assert navigator.guidance.pose.x == approx(135, abs=0.5)


def test_a_fix_from_before_the_odometry_was_reset_is_no_prior(line):
    navigator = line().navigator
    navigator.add_odometry(Odometry(1, 500, 0, 0))
    navigator.add_fix(11, 58)
    assert navigator.crs
    navigator.add_odometry(Odometry(2, 0, 0, 0))
    assert navigator.crs is None


def test_the_anchor_takes_the_turn_that_later_fixes_show(line):
    vehicle, turned = line(), anchored_crs(11, 58, 0, 0, 0.5)
    for x in range(0, 300, 2):
        vehicle.navigator.add_odometry(Odometry(x + 1.0, x, 0, 0))
        if not 2 < x < 280:
            vehicle.navigator.add_fix(*reproject((x, 0), turned, WGS84))
        vehicle.navigator.prepare(0)
    vehicle.navigator.stop()
    with Route.open(vehicle.navigator.route.path) as route:
        assert reproject((150, 0), route.crs, turned) == approx((150, 0), abs=1)


@given(st.floats(0, 7), st.floats(0.1, 4))
def test_the_chance_of_being_within_the_radius(distance_m, sigma_m):
    chance = chance_within(np.array([0.6, 0.8]) * distance_m, np.eye(2) * sigma_m**2, 5)
    assert chance == approx(ncx2.cdf((5 / sigma_m) ** 2, 2, (distance_m / sigma_m) ** 2), abs=0.01)


def test_the_simulated_vehicle_comes_home():
    mission = closed_loop.plain_mission(seed=500, length_m=500, featureless_m=60)
    result = closed_loop.fly(mission)
    assert result.has_arrived and result.home_m < 1 < closed_loop.reckoned_home_m(mission)
    assert np.median(result.off_track_m) < 0.7
    assert (result.mahalanobis < 5.99).mean() > 0.85


def test_it_comes_home_without_a_dvl_and_measures_the_current():
    """A cross-current of 0.4 m/s takes it far off the track before its first fix."""
    mission = missions.mission(160, ["no DVL"])
    result = closed_loop.fly(mission)
    assert result.has_arrived and result.home_m < 1
    assert result.off_track_m.max() > 25
    current = [float(each) for each in result.measured[CURRENT].split(",")]
    assert current == approx(
        [mission.vehicle.current_x_m_s, mission.vehicle.current_y_m_s], abs=0.08
    )


HALVES_THE_LATENCY = pytest.mark.xfail(reason="it puts 1 s of latency at 0.5 s, and is sure of it")


@pytest.mark.parametrize("seed", [pytest.param(100, marks=HALVES_THE_LATENCY), 101])
def test_the_turn_for_home_shows_the_calibration_and_the_route_keeps_it(tmp_path, seed):
    mission = missions.mission(seed, ["uncalibrated"])
    result = closed_loop.fly(mission, tmp_path / "route")
    assert result.has_arrived and result.home_m < 1
    with Route.open(tmp_path / "route") as route:
        wrong = route.calibration.suggestions(FrameConfig())
    assert wrong["latency_s"] == approx(1, abs=0.25)
    assert wrong["sonar_y_m"] == approx(mission.sonar.mount_y_m, abs=0.3)
