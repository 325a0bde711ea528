import math

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from sonar_core.dubins import Dubins
from sonar_core.grid import Grid
from sonar_core.pose import Pose, wrap
from sonar_perception.csas.inspection import Inspection

poses = st.builds(Pose, st.floats(-200, 200), st.floats(-200, 200), st.floats(-math.pi, math.pi))


def tightest_radius_m(points):
    steps = np.diff(points[:, 0] + 1j * points[:, 1])
    return 1 / max((np.abs(np.angle(steps[1:] / steps[:-1])) / np.abs(steps[1:])).max(), 1e-9)


@given(poses, poses)
def test_composing_with_an_inverse_undoes_it(a, b):
    back = a.inverse() @ (a @ b)
    assert (back.x, back.y, wrap(back.yaw - b.yaw)) == approx((b.x, b.y, 0), abs=1e-9)


@given(poses, st.floats(0.01, 2), st.lists(poses, min_size=1, max_size=5))
def test_a_grid_round_points_holds_them(axes, cell_m, places):
    points = [each[:2] for each in places]
    grid = Grid.around(points, axes, cell_m)
    cells = grid.to_cells(points)
    assert (cells > -0.5).all() and (cells < np.array(grid.shape[::-1]) - 0.5).all()
    assert grid.to_world(cells) == approx(np.array(points), abs=1e-6)


@given(poses, poses, st.floats(3, 30))
def test_a_dubins_path_ends_at_its_goal_within_the_radius(start, end, radius_m):
    end = end @ Pose(1, 0)
    path = Dubins.between(start, end, radius_m)
    points = np.r_[path.points(0.25), [end[:2]]]
    assert points[0] == approx(start[:2])
    assert np.hypot(*np.diff(points, axis=0).T).max() < 0.38
    assert len(points) < 3 or tightest_radius_m(points) > 0.98 * radius_m


@given(poses, st.integers(1, 4))
def test_inspection_goes_round_the_contact_as_often_as_asked(start, count):
    flight = Inspection(start, Pose(30, -20), 25, count, 10)
    for step, point in enumerate(points := flight.points):
        assert flight.update(Pose(*point), step)
        assert not flight.is_circling or math.dist(point, (30, -20)) == approx(25)
    assert flight.is_flown and flight.laps == approx(count, abs=0.02)
    assert points[0] == approx(start[:2], abs=1) and tightest_radius_m(points) > 6
