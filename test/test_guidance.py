import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from test_geometry import tightest_radius_m

from sonar_core.frame import Frame, Track
from sonar_core.grid import Grid
from sonar_core.ping import Odometry
from sonar_core.pose import Pose
from sonar_nav_tr import unknowns
from sonar_nav_tr.belief import Belief
from sonar_nav_tr.config import GuidanceConfig, LocalizerConfig
from sonar_nav_tr.guidance import Guidance
from sonar_nav_tr.planner import plan
from sonar_nav_tr.position import Position
from sonar_nav_tr.route import Route


def route_of(path, *pieces):
    """A route along arcs, each a curvature and a length, that dives 1 m in 100."""
    yaw = np.cumsum(np.concatenate([[curvature] * round(length) for curvature, length in pieces]))
    place, route = np.cumsum(np.exp(1j * yaw)) - 1, Route.create(path / "route")
    for part in np.array_split(np.arange(len(yaw)), len(yaw) // 16):
        x, y, seen = place[part].real, place[part].imag, np.ones((8, 8), bool)
        track = Track(part * 1.0, part * 1.0, x, y, yaw[part], 20 + part / 100, x, y, 0 * x + 6)
        route.add(
            Frame(Grid.centred(track.pose(8), 2.0, (8, 8)), seen.astype("f4"), seen, seen, track)
        )
    return route


@pytest.fixture(scope="module")
def looped(tmp_path_factory):
    """Out 100 m, three times round a contact, on 100 m, a sharp corner, and on 100 m."""
    pieces = (0, 100), (math.tau / 126, 378), (0, 100), (math.pi / 4, 2), (0, 100)
    with route_of(tmp_path_factory.mktemp("looped"), *pieces) as route:
        yield route


@given(st.floats(-40, 40), st.floats(-40, 40), st.floats(-math.pi, math.pi))
def test_the_way_home_is_flyable_from_anywhere_and_skips_the_circles(looped, x, y, yaw):
    start = Pose(200 + x, 90 + y, yaw)
    node = int(np.hypot(*(looped.poses[:, :2] - start[:2]).T).argmin())
    path = plan(looped, start, node, True, GuidanceConfig())
    assert path.points[0] == approx(start[:2]) and path.points[-1] == approx((0, 0), abs=0.01)
    assert tightest_radius_m(path.points) > 8.5
    assert np.hypot(*np.diff(path.points, axis=0).T).max() < 1.5
    assert len(path.x) < 410 and path.depth_m[-1] == approx(20)


def sure_at(pose, node, odometry=None, time_s=0.0, current=(0, 0)):
    mean = np.zeros(unknowns.COUNT)
    mean[unknowns.POSE], mean[unknowns.LIVE.current] = pose, current
    belief = Belief(mean, np.eye(unknowns.COUNT) * 1e-12, node, adrift=False)
    return Position(belief, odometry or Pose(), time_s, confirmed=True)


def guided(route, position):
    guidance = Guidance(GuidanceConfig(), LocalizerConfig())
    guidance.correct(position)
    guidance.follow(home=False)
    guidance.update(Odometry(0, 0, 0, 0), route)
    return guidance


def test_a_route_that_ends_where_it_starts_is_sent_in_legs(tmp_path):
    with route_of(tmp_path, (math.tau / 250, 250)) as route:
        guidance, ends = guided(route, sure_at(Pose(), 0)), []
        assert len(guidance.path.x) > 240
        assert np.hypot(*guidance.path.points[guidance.leg[-1]]) > 8
        for time_s, pose in enumerate(np.c_[guidance.path.points, guidance.path.yaw]):
            guidance.update(Odometry(time_s, *pose), route)
            ends.append(guidance.leg.stop - guidance.progress)
        assert min(ends[:-20]) > 15 and guidance.leg.stop == len(guidance.path.x)


def test_a_correction_arrives_at_a_limited_rate_and_a_new_position_at_once(looped):
    guidance = guided(looped, sure_at(Pose(), 0))
    path = guidance.path
    guidance.correct(sure_at(Pose(0, 2), 0))
    guidance.update(Odometry(1, 0, 0, 0), looped)
    assert guidance.pose.y == approx(0.25) and guidance.path is path
    assert guidance.covariance[1, 1] == approx(1.75**2, abs=0.01)
    guidance.correct(sure_at(Pose(60, 0), 3))
    guidance.update(Odometry(2, 0, 0, 0), looped)
    assert guidance.path.points[0] == approx((60, 0))


def test_a_known_current_moves_the_pose_faster_than_a_correction_may(looped):
    guidance = guided(looped, sure_at(Pose(), 0, current=(0, 0.8)))
    for time_s in range(1, 11):
        guidance.update(Odometry(time_s, time_s, 0, 0), looped)
    assert guidance.pose[:2] == approx((10, 8), abs=0.01)
