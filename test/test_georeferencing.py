"""Pings are made here from plain geometry, so that an error shared with the simulator shows."""

import math

import numpy as np
import pytest
from pytest import approx

from sonar_core.config import FrameConfig
from sonar_core.ping import Altitude, Odometry, Ping, Side
from sonar_core.sidescan.builder import FrameBuilder

PLATE, PLATE_M = np.array([100.0, 200.0]), 2.0


def survey(
    course_deg,
    abeam_m,
    speed=1.5,
    altitude=6.0,
    range_m=30.0,
    crab_deg=0,
    lever=(0, 0),
    late_s=0.0,
    altimeter=True,
    length_m=44,
):
    """A straight run with a bright disc `abeam_m` to port of its track, 22 m along."""
    course, heading = math.radians(course_deg), math.radians(course_deg + crab_deg)
    along = np.array([math.cos(course), math.sin(course)])
    ahead, port = (
        np.array([math.cos(heading), math.sin(heading)]),
        np.array([-math.sin(heading), math.cos(heading)]),
    )
    middle = PLATE - abeam_m * np.array([-along[1], along[0]])
    slant = np.arange(600) * range_m / 600
    ground = np.sqrt(np.maximum(slant**2 - altitude**2, 0))
    for number, time_s in enumerate(np.arange(0, length_m / speed, 0.08) + 100):
        vehicle = middle + along * (speed * (time_s - 100) - 22)
        yield Odometry(time_s, *vehicle, heading)
        if altimeter:
            yield Altitude(time_s, altitude)
        for side in Side:
            places = vehicle + lever[0] * ahead + lever[1] * port + side * ground[:, None] * port
            bright = np.hypot(*(places - PLATE).T) < PLATE_M / 2
            echo = np.where(slant > altitude, 1000 + 5000 * bright, 20).astype("u2")
            yield Ping(time_s + late_s, side, number, echo, range_m / 600)


def measure(readings, **settings):
    return disc(FrameBuilder(FrameConfig(**settings)).frames(readings))


def disc(frames):
    """The disc's centre, and its width along its two principal axes."""
    points = np.concatenate(
        [f.grid.to_world(np.argwhere((f.amplitude > 3.5) & f.core)[:, ::-1]) for f in frames]
    )
    return points.mean(axis=0), 4 * np.sqrt(np.linalg.eigvalsh(np.cov(points.T)))


def test_port_is_west_on_a_northbound_line():
    readings = list(survey(90, 12))
    assert measure(readings)[0][0] - readings[0].x == approx(-12, abs=0.1)


@pytest.mark.parametrize(
    "change",
    [
        {"course_deg": 37},
        {"course_deg": -160},
        {"abeam_m": -15},
        {"speed": 0.6},
        {"speed": 2.8},
        {"altitude": 3.0},
        {"altitude": 12.0},
        {"range_m": 50.0},
        {"altimeter": False},
    ],
    ids=str,
)
def test_position_and_size_do_not_depend_on_how_it_was_flown(change):
    centre, widths = measure(survey(**{"course_deg": 90, "abeam_m": 12} | change))
    assert centre == approx(PLATE, abs=0.1)
    assert widths == approx([PLATE_M] * 2, abs=0.15)


@pytest.mark.parametrize("course_deg", [90, -90])
def test_reciprocal_lines_agree_with_lever_arm_crab_and_latency(course_deg):
    readings = list(survey(course_deg, 12, crab_deg=10, lever=(1.0, 0.4), late_s=0.5))
    centre, widths = measure(readings, sonar_x_m=1.0, sonar_y_m=0.4, latency_s=0.5)
    assert centre == approx(PLATE, abs=0.1)
    assert widths == approx([PLATE_M] * 2, abs=0.15)
    assert np.hypot(*(measure(readings)[0] - PLATE)) > 0.3


def test_the_cores_tile_the_swath_once():
    frames = FrameBuilder(FrameConfig()).frames(survey(20, 12))
    area_m2 = sum(each.core.sum() * each.grid.resolution_m**2 for each in frames)
    assert area_m2 == approx(44 * 2 * (math.sqrt(30**2 - 6**2) - 0.72), rel=0.02)


def test_frames_do_not_depend_on_how_the_streams_interleave():
    readings = list(survey(0, 12))
    late = sorted(readings, key=lambda each: each.time_s + 2 * isinstance(each, Odometry))
    for a, b in zip(
        *(FrameBuilder(FrameConfig()).frames(each) for each in (readings, late)), strict=True
    ):
        assert np.array_equal(a.amplitude, b.amplitude)
