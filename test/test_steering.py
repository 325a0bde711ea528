"""Following as Nav2 does it, without ROS: its faults, and what the nodes do about them."""

import cmath
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.spatial.transform import Rotation

from sonar_core.laps import Laps
from sonar_core.messages.transforms import level
from sonar_core.pose import Pose
from sonar_nav_tr.course import Course
from sonar_perception.csas.inspection import Inspection
from sonar_sim.config import VehicleConfig
from sonar_sim.pursuit import Pursuit
from sonar_sim.vehicle import Vehicle

CONTACT = Pose(60, 30)
EXACT = {"scale_error": 0, "heading_drift_deg_h": 0, "heading_walk_deg": 0, "position_walk_m": 0}


def body(odometry):
    matrix = level(odometry.pose, odometry.z)
    attitude = odometry.yaw, odometry.pitch, odometry.roll
    matrix[:3, :3] = Rotation.from_euler("ZYX", attitude).as_matrix()
    return matrix


def fly(points, current=0j, by_course=True):
    """300 m deep and rolling, on a path at the surface. Gives the course at each step."""
    config = VehicleConfig(
        current_x_m_s=current.real, current_y_m_s=current.imag, depth_m=300, wave_deg=4, **EXACT
    )
    vehicle, course = Vehicle(config), Course()
    pursuit = Pursuit(np.c_[points, np.zeros(len(points))], 7.0, 3.0)
    for _ in range(3000):
        odometry = vehicle.odometry()
        yield (pose := course.update(odometry, None))
        robot = level(pose, odometry.z) if by_course else body(odometry)
        if pursuit.has_arrived(robot) or (curvature := pursuit.curvature(robot)) is None:
            return
        vehicle.step(1.8, 1.8 * curvature, 0.2)


def test_a_cross_current_holds_the_vehicle_s_own_frame_off_the_track_but_not_its_course():
    line = np.c_[np.arange(200.0), np.zeros(200)]
    config = VehicleConfig(current_x_m_s=0, current_y_m_s=0.6, depth_m=0, **EXACT)
    vehicle, pursuit = Vehicle(config), Pursuit(np.c_[line, np.zeros(200)], 7.0, 3.0)
    for _ in range(300):
        vehicle.step(1.8, 1.8 * pursuit.curvature(body(vehicle.odometry())), 0.2)
    assert vehicle.pose.y == approx(7 * 0.6 / 1.8, abs=0.1)
    assert np.abs(np.array(list(fly(line, 0.6j)))[200:, 1]).max() < 0.1


def test_a_path_at_another_depth_misleads_a_frame_that_rolls():
    points = Inspection(Pose(), CONTACT, 25, 3, 10).points

    def worst_m(by_course):
        return max(np.hypot(*(points - each[:2]).T).min() for each in fly(points, 0j, by_course))

    assert worst_m(by_course=True) < 1.5 and worst_m(by_course=False) > 10


def test_a_loop_that_ends_where_it_begins_ends_at_once():
    bearings = np.linspace(0, math.tau, 150)
    assert len(list(fly(25 * np.c_[np.sin(bearings), 1 - np.cos(bearings)]))) == 1


@pytest.mark.parametrize("from_deg", [0, 90, 180, 270])
def test_three_circles_are_flown_round_and_counted_in_any_current(from_deg):
    flight, laps, closed, radii_m = Inspection(Pose(), CONTACT, 25, 3, 10), Laps(), [], []
    for step, pose in enumerate(fly(flight.points, cmath.rect(0.6, math.radians(from_deg)))):
        assert flight.update(pose, step / 5)
        radii_m += [pose.distance(CONTACT)] * flight.is_circling
        closed += filter(None, [laps.add(step / 5, pose)])
    assert flight.is_flown and flight.laps == approx(3, abs=0.03)
    assert radii_m == approx([25] * len(radii_m), rel=0.1)
    assert np.array([each.circle for each in closed]) == approx(
        np.array([(60, 30, 25)] * 3), abs=1.5
    )


@given(st.floats(-80, 80), st.floats(-80, 80), st.floats(-4, 4), st.floats(10, 200))
def test_an_inspection_ends_clear_of_itself_from_anywhere(x, y, yaw, radius_m):
    points = Inspection(Pose(x, y, yaw), Pose(), radius_m, 2, 10).points
    assert np.hypot(*(points[:-5] - points[-1]).T).min() > 4


def test_a_vehicle_that_stands_or_circles_elsewhere_makes_no_progress():
    standing, circling = (Inspection(Pose(), CONTACT, 25, 1, 10) for _ in range(2))
    assert standing.update(Pose(), 0) and not standing.update(Pose(), 200)
    places = (Pose(-30 + 9 * math.cos(step / 9), 9 * math.sin(step / 9)) for step in range(200))
    assert not all(circling.update(each, 0) for each in places)
