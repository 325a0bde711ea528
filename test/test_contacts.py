"""One contact an object, though a dive drifts and sees it again and again."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sonar_core.detection import Detection, Sighting
from sonar_core.pose import Pose
from sonar_perception.geohazard.catalogue import catalogue, records
from sonar_perception.geohazard.config import CatalogueConfig
from sonar_perception.geohazard.line import TRACK, Line
from sonar_perception.geohazard.site import sites
from sonar_sim.scoring import duplicate_share

SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) / 2


def sighted(x, y, length_m, time_s, label="boulder"):
    outline = SQUARE * length_m + (x, y)
    return Detection(
        label, Pose(x, y), length_m, length_m, 0.9, outline, sighting=Sighting(time_s, 0)
    )


def out_and_back(places, lengths_m, drift):
    """400 m each way at 1 m/s. The odometry strays to port by `drift` of the way back."""
    time_s = np.arange(800.0)
    track = np.zeros(len(time_s), TRACK)
    track["time_s"], track["x"] = time_s, 400 - np.abs(400 - time_s)
    track["y"], track["yaw"] = drift * np.maximum(time_s - 400, 0), np.pi * (time_s > 400)
    found = []
    for (x, y), length_m in zip(places.tolist(), lengths_m.tolist(), strict=True):
        found.append(sighted(x, y, length_m, x))
        found.append(sighted(x, y + drift * (400 - x), length_m, 800 - x))
    return Line("dive", None, True, found, track=track, turns_s=[400.0])


@given(st.integers(0, 10**6))
def test_drift_far_beyond_the_stated_error_is_followed_back_along_the_line(seed):
    rng = np.random.default_rng(seed)
    places = np.c_[np.arange(5, 395, 4.0), rng.uniform(-35, 35, 98)]
    line = out_and_back(places, rng.uniform(0.5, 1.2, len(places)), drift=0.04)
    found = catalogue([line], CatalogueConfig())
    pairs = [each for each in found if len(each.seen) == 2]
    assert all(each.originals[0].pose.x == each.originals[1].pose.x for each in pairs)
    assert len(pairs) >= 0.95 * len(places)


def test_a_turn_shows_a_boulder_twice_but_neighbours_that_were_seen_together_stay_two():
    twice = [sighted(0, 0, 1, 1), sighted(0.2, 0, 1, 10)]
    neighbours = [sighted(20, 0, 1, 12), sighted(20.9, 0, 1, 12.5), sighted(20.4, 0, 1, 19)]
    found = catalogue([Line("dive", None, True, twice + neighbours)], CatalogueConfig())
    assert [each.originals for each in found] == [twice, neighbours[::2], neighbours[1:2]]


def test_an_outcrop_takes_the_blocks_that_another_pass_saw_unless_one_was_reviewed():
    rock, block = sighted(0, 0, 10, 1, "rock"), sighted(2, 3, 1, 100)
    line = Line("dive", None, True, [block, rock, sighted(9, 0, 1, 101)])
    outcrop, beside = catalogue([line], CatalogueConfig())
    assert (outcrop.detection.length_m, outcrop.originals) == (10, [rock, block])
    assert beside.detection.pose.x == 9
    (site,) = sites([line], CatalogueConfig())
    assert len(records(site, {block: "B-1"}, ())) == 3


def test_the_demo_counts_a_contact_that_repeats_a_true_object_or_another_contact():
    objects = np.array([(0, 0, 1.0), (1.5, 0, 1.0)])
    neighbours = [sighted(0, 0, 1, 0), sighted(1.5, 0, 1, 0)]
    outcrops = [sighted(50, 0, 10, 0, "rock"), sighted(70, 0, 10, 0, "rock")]
    assert duplicate_share(neighbours + outcrops, objects) == 0
    assert duplicate_share([*neighbours, sighted(0.2, 0, 1, 9)], objects) == 1 / 3
    assert duplicate_share([*outcrops, sighted(52, 0, 8, 9, "rock")], objects) == 1 / 3
