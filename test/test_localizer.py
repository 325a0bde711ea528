import math
from dataclasses import replace

import cv2
import numpy as np
import pytest
from pytest import approx

from benchmark import closed_loop
from sonar_core.pose import Pose
from sonar_nav_tr.config import LocalizerConfig
from sonar_nav_tr.localizer import Localizer
from sonar_nav_tr.route import Route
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


def test_the_simulated_vehicle_comes_home():
    outcome = closed_loop.fly(seed=500, length_m=500, featureless_m=60)
    assert outcome.home_m < 1 < outcome.reckoned_home_m
    assert np.median(outcome.off_track_m) < 0.5
    assert (outcome.mahalanobis < 5.99).mean() > 0.85
