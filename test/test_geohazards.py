import math

import cv2
import numpy as np
import pyproj
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from shapely import get_parts

from sonar_core.config import FrameConfig
from sonar_core.detection import Detection, Region, regions
from sonar_core.grid import Grid
from sonar_core.pose import Pose
from sonar_core.sidescan.builder import FrameBuilder
from sonar_core.writers.vectors import in_degrees
from sonar_perception.geohazard import outlines
from sonar_perception.geohazard.catalogue import catalogue
from sonar_perception.geohazard.config import CatalogueConfig, GeohazardConfig
from sonar_perception.geohazard.detector import Detector
from sonar_perception.geohazard.line import Line
from sonar_perception.geohazard.shadow import height_m
from sonar_perception.geohazard.splitting import split
from sonar_sim.config import SeabedConfig, SonarConfig, VehicleConfig
from sonar_sim.objects import Thing
from sonar_sim.patch import Label
from sonar_sim.seabed import Seabed
from sonar_sim.survey import Survey
from support import speckled, waterfall

CLEAR = SeabedConfig(rock=0, rubble=0, boulders_ha=0, scours_ha=0, targets_ha=0, ripples=0)
FINE = SonarConfig(range_m=25, step_m=0.05)
STEADY = VehicleConfig(current_x_m_s=0, current_y_m_s=0, scale_error=0, speed_m_s=1.0)


def detections(seabed, length_m, sonar=FINE, vehicle=STEADY):
    survey, detector = Survey(seabed, sonar, vehicle), Detector(GeohazardConfig(no_targets=True))
    frames = FrameBuilder(FrameConfig()).frames(survey.fly(np.array([(0, 0), (length_m, 0)])))
    return [
        each for frame in frames for each in detector.detect(frame).detections
    ] + detector.flush()


def test_each_boulder_is_reported_once_and_measured_even_on_a_frame_border():
    places = [(8, 12), (15.7, -10), (16.1, 16), (16.5, -18), (24, -14), (32.1, 11)]
    seabed = Seabed(
        CLEAR, [Thing(Label.BOULDER, x, y, 0.9, seed=i) for i, (x, y) in enumerate(places)]
    )
    found, errors = detections(seabed, 42), []
    assert len(found) == len(places)
    for x, y in places:
        each = min(found, key=lambda d: d.pose.distance(Pose(x, y)))
        assert each.pose[:2] == approx((x, y), abs=0.35) and each.length_m == approx(0.9, abs=0.35)
        assert each.sighting.side == ("port" if y > 0 else "starboard")
        assert each.sighting.range_m == approx(abs(y), abs=0.4) and each.sighting.ping == approx(
            10 * x, abs=5
        )
        east, north = np.meshgrid(np.linspace(-1, 1, 41), np.linspace(-1, 1, 41))
        relief = seabed.sample(x + east, y + north, 0.05).height_m
        errors.append(each.height_m / (relief.max() - np.median(relief)) - 1)
    assert np.nanmedian(np.abs(errors)) < 0.2


def test_an_outcrop_is_one_record_of_rock_though_it_crosses_frames():
    def outcrop(area, patch):
        relief = 0.15 * np.abs(area.noise("blocks", 0.6)) + 0.03 * area.noise("crust", 0.15)
        inside = np.hypot((area.x - 17) / 6, (area.y[:, None] - 12) / 3) < 1
        patch.height_m[:] += inside * (0.1 + relief)

    (rock,) = detections(Seabed(CLEAR, covers=[outcrop]), 34)
    assert rock.label == "rock" and rock.score > 0.9
    assert (*rock.pose[:2], rock.length_m, rock.width_m) == approx((17, 12, 12, 6), abs=1)


@pytest.mark.parametrize("speed_m_s", [1.8, 4.0])
def test_speckle_that_few_pings_stretch_over_many_cells_is_no_boulder(speed_m_s):
    sonar, vehicle = (
        SonarConfig(range_m=40, step_m=0.07, looks=1),
        VehicleConfig(speed_m_s, altitude_m=15),
    )
    assert not detections(Seabed(CLEAR), 50, sonar, vehicle)


def test_touching_boulders_are_split_and_a_long_one_is_not():
    mask = np.zeros((60, 60), np.uint8)
    cv2.circle(mask, (15, 15), 7, 1, -1), cv2.circle(mask, (27, 17), 6, 1, -1)
    cv2.ellipse(mask, (30, 45), (16, 6), 20, 0, 360, 1, -1)
    assert [len(split(each)) for each in regions(mask)] == [2, 1]
    assert [len(split(each)) for each in regions(mask.T)] == [2, 1]


def line(name, places, crs="EPSG:32632"):
    square = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * 0.3
    at = np.add(places, (5e5, 6e6))
    return Line(
        name, crs, True, [Detection("boulder", Pose(*p), 0.6, 0.6, 0.9, p + square) for p in at]
    )


@given(st.integers(0, 1000), st.floats(0, math.tau))
def test_overlapping_lines_give_one_record_a_boulder(seed, bearing):
    rng = np.random.default_rng(seed)
    places = 2.0 * np.argwhere(rng.random((12, 12)) < 0.5) + rng.normal(0, 0.1, 2) + 50
    shift = 3 * np.array([math.cos(bearing), math.sin(bearing)])
    lines = [line("a", places), line("b", places + shift + rng.normal(0, 0.1, places.shape))]
    records = catalogue(lines, CatalogueConfig())
    assert [len(each.originals) for each in records] == [2] * len(places)
    assert np.array([r.detection.pose[:2] for r in records]) == approx(
        places + shift / 2 + (5e5, 6e6), abs=0.3, rel=0
    )


def test_lines_without_a_crs_are_never_merged():
    places = [(0, 0), (5, 1), (9, 7), (3, 12)]
    assert (
        len(catalogue([line("a", places, None), line("b", places, None)], CatalogueConfig())) == 8
    )


def test_a_line_that_was_placed_by_guesswork_moves_most_and_is_said_to_be_less_sure():
    places = 3.0 * np.argwhere(np.random.default_rng(0).random((12, 12)) < 0.3)
    lines = [line("a", places), line("b", [*(places + np.array([14, 0])), (300, 0)])]
    lines[1].position_sigma_m = 10
    *shared, alone = catalogue(lines, CatalogueConfig())
    assert [len(each.seen) for each in shared] == [2] * len(places)
    assert shared[0].detection.pose.x - 5e5 == approx(places[0, 0] + 14 * 4 / 108, abs=0.05)
    assert (shared[0].sigma_m, alone.sigma_m) == approx((1.96, 10.2), abs=0.01)


@given(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 6)), min_size=1, max_size=12))
def test_any_outline_gives_a_valid_polygon_even_across_the_antimeridian(points):
    crs = "+proj=aeqd +lat_0=-17 +lon_0=180 +x_0=3 +datum=WGS84"
    shape = outlines.polygon(np.array(points, float))
    degrees = in_degrees(shape, crs)
    assert shape.is_valid and degrees.is_valid and shape.area > 0
    assert all(each.bounds[0] >= -180 and each.bounds[2] <= 180 for each in get_parts(degrees))
    metres = pyproj.Geod(ellps="WGS84").geometry_area_perimeter(degrees)[0]
    assert metres == approx(shape.area, abs=0.05)


def test_parts_are_joined_into_the_rectangle_round_their_cells():
    grid, cells = Grid(Pose(5e5, 6e6, 0.4), 0.1, (40, 90)), np.zeros((2, 40, 90), bool)
    cells[0, 10:20, 5:50] = cells[1, 10:20, 45:85] = True
    parts = [next(regions(each)).measure(grid, "rock", 1) for each in cells]
    whole = outlines.joined([outlines.joined(parts, 0.1), parts[0]], 0.1)
    assert outlines.overlap(*parts, 0.1) == approx(5 / 40, abs=0.005)
    assert (whole.length_m, whole.width_m, whole.pose.yaw) == approx((8, 1, 0.4), abs=0.03)


@given(st.integers(0, 10_000))
def test_ragged_outlines_of_one_outcrop_always_join(seed):
    rng = np.random.default_rng(seed)
    relief, parts = cv2.GaussianBlur(rng.standard_normal((40, 40)), (0, 0), 1), []
    for _ in range(3):
        grid = Grid(Pose(100 + rng.choice([0, 0.03]), -2, 1 + rng.choice([0, 1e-9])), 0.1, (40, 40))
        blobs = regions(relief + rng.normal(0, 0.03, relief.shape) > -0.1)
        parts.append(max(blobs, key=lambda each: each.mask.sum()).measure(grid, "rock", 1))
    whole = outlines.joined([outlines.joined(parts[:2], 0.1), parts[2]], 0.1)
    assert min(outlines.overlap(whole, each, 0.1) for each in parts) > 0.97


def test_speckle_is_seldom_taken_for_a_shadow():
    (frame, *_) = waterfall(speckled(np.ones((100, 600), "f4"), 0), 0.1)
    places = [
        np.s_[top : top + 8, left : left + 8] for top in range(340, 520, 9) for left in (20, 50, 80)
    ]
    heights = [height_m(frame, Region(each, np.ones((8, 8), bool)), 299.5, 6) for each in places]
    assert np.isnan(heights).mean() > 0.95
    frame.amplitude[406:420, 20:28] *= 0.2
    shaded = Region(np.s_[400:408, 20:28], np.ones((8, 8), bool))
    assert height_m(frame, shaded, 299.5, 6) == approx(0.55, abs=0.1)
