"""Wrecks, as `geohazards` searches a line for them."""

import math
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from benchmark import wrecks
from sonar_core.config import FrameConfig
from sonar_core.detection import Detection
from sonar_core.frame import Frame
from sonar_core.grid import Grid
from sonar_core.pose import Pose
from sonar_core.readers import open_source
from sonar_core.sidescan.builder import FrameBuilder
from sonar_perception.csas.saliency import Saliency
from sonar_perception.geohazard.detector import Detector
from sonar_perception.geohazard.line import scan
from sonar_perception.targets import view
from sonar_perception.targets.candidates import Candidate, Mask, candidates, merged
from sonar_perception.targets.search import TargetSearch, without_debris
from sonar_sim.config import SeabedConfig, SonarConfig, VehicleConfig
from sonar_sim.objects import Thing
from sonar_sim.patch import Label
from sonar_sim.seabed import Seabed
from sonar_sim.survey import Survey
from support import real, speckled

SQUARE = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], float)


@pytest.fixture(scope="module")
def frames():
    """A 24 m wreck, 20 m to starboard and 45 m along."""
    empty = SeabedConfig(5, rock=0, rubble=0, boulders_ha=0, targets_ha=0)
    seabed = Seabed(empty, [Thing(Label.VESSEL, 45, -20, 24, 0.4, 1)])
    survey = Survey(seabed, SonarConfig(range_m=45, step_m=0.12), VehicleConfig(), 0)
    return list(FrameBuilder(FrameConfig()).frames(survey.fly(np.array([(0, 0), (90, 0)]))))


def test_a_wreck_is_one_target_of_its_size(frames):
    (wreck,) = wrecks.search(frames)
    assert math.dist(wreck.pose[:2], (45, -20)) < 4 and wreck.length_m == approx(24, rel=0.25)
    assert wreck.sighting.side == "starboard" and wreck.sighting.range_m == approx(20, abs=4)


def test_a_long_line_gives_its_wreck_on_the_way_and_holds_little(frames):
    search, found = TargetSearch(), []
    for frame in wrecks.amid_bare_pings(frames)[40:]:
        found += [(each, frame.pose.x) for each in search.add(frame)]
        assert len(search._trail._passed) < 25
    ((wreck, reported_at_m),) = found
    assert math.dist(wreck.pose[:2], (45, -20)) < 4 and reported_at_m < 45 + 300
    assert not search.flush()


def test_opinions_are_averaged_and_a_part_is_not_another_target():
    def box(odds, *bounds, cell_m=1.0):
        mask = Mask(Grid(Pose(), cell_m, (1, 1)), np.ones((1, 1)))
        return Candidate(Pose(), np.array(bounds, float), mask, odds)

    found = [box(2, 0, 0, 40, 10), box(2, 2, 0, 42, 10), box(1, 0, 0, 8, 8), box(0, 50, 0, 60, 9)]
    (first, parts), (second, _) = merged(found)
    assert first.bounds == approx([1, 0, 41, 10]) and len(parts) == 3
    assert second.bounds == approx([50, 0, 60, 9])
    ((finer_wins, _),) = merged([box(2, 0, 0, 40, 10), box(2, 5, 0, 45, 10, cell_m=2.0)])
    assert finer_wins.bounds == approx([1, 0, 41, 10])
    ((whole, _),) = merged([box(2, 0, 0, 140, 30, cell_m=2.0), box(1, 0, 0, 80, 30)])
    assert whole.bounds == approx([0, 0, 140, 30])


def test_a_box_that_takes_in_the_shadow_is_drawn_towards_its_mask():
    outputs = np.full((view.MASK.stop, 8, 8), -9.0, "f4")
    outputs[view.SCORE, 3, 3], outputs[view.REACH] = 9, 20
    outputs[view.MASK, 1:4, 1:6] = 5
    (found,) = candidates(outputs, Grid(Pose(), 1.0, (64, 64)))
    assert found.bounds == approx([8, -40, 48, -8], abs=0.01)


def test_what_lies_within_a_target_is_its_debris():
    def thing(label, x, side):
        return Detection(label, Pose(x, 0), side, side, 0.9, (SQUARE - 0.5) * side + (x, 0))

    kept = [thing("target", 0, 20), thing("boulder", 14, 1), thing("rock", 0, 60)]
    assert without_debris([thing("boulder", 3, 1), *kept, thing("rock", -6, 8)]) == kept
    doubtful = [replace(kept[0], score=0.35), thing("boulder", 3, 1)]
    assert without_debris(doubtful) == doubtful


@pytest.mark.parametrize(("name", "length_m"), [("Demowreck", 95), ("scotsman-iver2", 30)])
def test_a_real_wreck_that_it_never_saw_is_one_target(name, length_m):
    found = scan(open_source(real(f"xtf/{name}.xtf")), Detector()).detections
    wreck = max((each for each in found if each.label == "target"), key=lambda each: each.score)
    assert sum(each.pose.distance(wreck.pose) < wreck.width_m / 2 for each in found) == 1
    assert wreck.length_m == approx(length_m, rel=0.25)


def test_csas_finds_a_wreck_in_a_long_picture(frames):
    mosaic = np.ones((500, 2500), "f4")
    grid = Grid(Pose(-200, 50), 0.2, mosaic.shape)
    seabed = speckled(mosaic, 0) ** 0.5
    for frame in frames:
        own = frame.resampled(0.2).on(grid)
        seabed = np.where(np.isnan(own), seabed, own)
    (wreck,) = Saliency().find(Frame(grid, seabed, mosaic > 0, mosaic > 0)).detections
    assert math.dist(wreck.pose[:2], (45, -20)) < 4 and wreck.length_m == approx(24, rel=0.25)


def test_a_close_view_tells_small_targets_from_boulders():
    """It finds two in five. The rest stay boulders."""
    targets, boulders = wrecks.small_targets(5_000_000, lines=1)
    assert targets["given_as_target"] >= 2 and boulders["given_as_target"] == 0
