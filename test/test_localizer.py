import math
from dataclasses import replace

import cv2
import numpy as np
import pytest
from pytest import approx

from sonar_core.pose import Pose
from sonar_nav_tr.config import LocalizerConfig
from sonar_nav_tr.localizer import Localizer
from sonar_nav_tr.route import Route
from sonar_sim.pinger import pulses
from support import speckled, texture, waterfall

WORLD = texture(0, (1280, 400))
"""320 m of seabed. The route runs down columns 100 to 300."""


@pytest.fixture
def teach(tmp_path):
    def make(world=WORLD, **settings):
        route = Route.create(tmp_path / "route")
        for frame in waterfall(speckled(world[:, 100:300], 1)):
            route.add(frame)
        routes.append(route)
        return Localizer(route, LocalizerConfig(**settings))

    routes = []
    yield make
    routes[0].close()


def repeat(localizer, image):
    return [localizer.update(frame) for frame in waterfall(speckled(image, 2))]


def states(estimates):
    return "".join(each.state[0] for each in estimates)


@pytest.mark.parametrize("offset", [0, 80])
@pytest.mark.parametrize("back", [False, True])
def test_it_starts_anywhere_in_either_direction(teach, offset, back):
    image = 3 * WORLD[320:832, 100 + offset : 300 + offset]
    estimates = repeat(teach(), image[::-1, ::-1] if back else image)
    assert states(estimates) == "sttttttt"
    assert estimates[-1].pose[:2] == approx((87.75 if back else 200, -offset / 4), abs=0.15)
    assert math.cos(estimates[-1].pose.yaw) == approx(-1 if back else 1, abs=1e-4)


def test_it_finds_a_heading_that_odometry_does_not_know(teach):
    turned = cv2.warpAffine(WORLD, cv2.getRotationMatrix2D((200, 640), 14, 1), (400, 1280))
    frames = waterfall(speckled(turned[384:896, 100:300], 2))
    localizer = teach()
    for frame in frames:
        origin = Pose(500, 70, 2.0)
        x, y = origin.apply(np.c_[frame.track.x, frame.track.y]).T
        track = frame.track._replace(x=x, y=y, yaw=frame.track.yaw + 2.0)
        estimate = localizer.update(
            replace(frame, grid=frame.grid._replace(origin=origin @ frame.grid.origin), track=track)
        )
    assert estimate.state == "tracking"
    assert abs(math.degrees(estimate.pose.yaw)) == approx(14, abs=0.5)


def test_a_second_repeat_is_like_the_first(teach):
    localizer = teach()
    first, second = (repeat(localizer, WORLD[:640, 100:300]) for _ in range(2))
    assert states(second)[2:] == states(first)[2:] == "t" * 8
    assert second[-1].pose == approx(first[-1].pose, abs=0.05)


def test_a_vehicle_that_is_moved_is_not_believed_and_is_found_again(teach):
    estimates = repeat(teach(), np.r_[WORLD[:384], WORLD[784:1168]][:, 100:300])
    assert states(estimates)[5:7] == "tc" and states(estimates)[8:] == "tttt"
    assert estimates[-1].pose[:2] == approx((284, 0), abs=0.2)


def test_it_coasts_over_featureless_seabed_and_says_when_it_is_lost(teach):
    world = WORLD.copy()
    world[256:1024] = 1
    estimates = repeat(teach(world, lost_sigma_m=2.0), world[:, 100:300])
    assert states(estimates).startswith("stttccc") and states(estimates)[-5:] == "llttt"
    assert (np.diff([each.covariance[0, 0] for each in estimates[3:16]]) > 0).all()


def test_textured_seabed_that_does_not_match_makes_it_lost(teach):
    world, other = (cv2.resize(texture(seed, (256, 200)), None, fx=2, fy=2) for seed in (0, 5))
    image = np.r_[world[:256], other[:256]][:, 100:300]
    assert states(repeat(teach(world), image)) == "stttccll"


def patterned(seed):
    """Nothing but the sonar's own marks: a wandering surface echo, and loud pings."""
    image, rng = np.ones((640, 400), "f4"), np.random.default_rng(seed)
    for side in (-1, 1):
        image[np.arange(640), 200 + side * (50 + np.arange(640) // 150)] = 4
    return image * np.where(rng.random((640, 1)) < 0.05, 2.5, 1)


RIPPLES = (1 + 0.7 * np.sin(np.add.outer(0.5 * np.arange(640), 0.3 * np.arange(400)))).astype("f4")
UNPLACEABLE = {
    "another seabed": (WORLD[:640], texture(5, (384, 400))),
    "mirrored": (WORLD[:640], WORLD[:384, ::-1]),
    "periodic ripples": (RIPPLES, RIPPLES[100:484]),
    "a seabed that repeats": (np.tile(WORLD[:128], (6, 1)), np.tile(WORLD[:128], (3, 1))),
    "the sonar's own patterns": (patterned(1), patterned(2)[:384]),
}


@pytest.mark.parametrize("name", UNPLACEABLE)
def test_it_is_not_fooled(teach, name):
    taught, seen = UNPLACEABLE[name]
    assert set(states(repeat(teach(taught), seen[:, 100:300]))) == {"s"}


@pytest.mark.parametrize("period", [1.0, 0.32])
def test_a_pattern_in_ping_time_is_no_evidence(teach, period):
    """These pulses are too close to each other for the interference filter."""

    def pinged(seed, delay):
        heard = pulses(np.arange(640) + delay, 200, period * 1.01, 8)
        return np.where(np.c_[heard[:, ::-1], heard], np.float32(10), texture(seed, (640, 400)))

    assert "t" not in states(repeat(teach(pinged(1, 0)), pinged(2, 17)[:384, 100:300]))


def mud(*rows):
    """Smooth, but for the same cluster of blocks at each of these rows."""
    world = np.ones((1280, 400), "f4")
    for row in rows:
        world[row - 30 : row + 30, 120:180] = texture(9, (60, 60)) ** 3
    return world


def test_one_object_confirms_nothing(teach):
    assert set(states(repeat(teach(mud(640)), mud(192)[:512, 100:300]))) == {"s"}


def test_a_position_that_is_never_confirmed_again_loses_its_standing(teach):
    world = np.r_[WORLD[:128], np.ones((704, 400), "f4")]
    estimates = repeat(teach(world), world[:, 100:300])
    assert states(estimates).startswith("stccc") and states(estimates).endswith("ll")
    assert estimates[-1].sigma_m > LocalizerConfig.lost_sigma_m


def test_a_twin_off_the_route_does_not_displace_a_known_position(teach):
    localizer = teach()
    repeat(localizer, WORLD[:448, 100:300])
    twin = waterfall(speckled(WORLD[640:960, 100:300], 3))
    estimates = [localizer.update(frame.moved(Pose(112, 300))) for frame in twin]
    assert "t" not in states(estimates) and estimates[-1].pose.y == approx(300, abs=10)


@pytest.mark.parametrize(
    "change", [[[1, 0.3], [0, 1]], [[1, 0], [0, 1.3]], [[1.1, 0], [0, 1]]], ids=str
)
def test_it_finds_a_leg_that_is_sheared_or_scaled(teach, change):
    matrix = np.c_[change, (200, 256) - np.dot(change, (100, 0))]
    flags = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
    estimates = repeat(teach(), cv2.warpAffine(WORLD, matrix, (200, 384), flags=flags))
    column, row = matrix @ (99.5, 352, 1)
    assert states(estimates).endswith("tt")
    assert estimates[-1].pose[:2] == approx((row / 4, (199.5 - column) / 4), abs=2.5)
