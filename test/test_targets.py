"""Wrecks, as `geohazards` searches a line for them."""

import math
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from benchmark import wrecks
from sonar_core.config import FrameConfig
from sonar_core.detection import Detection
from sonar_core.inference import Model
from sonar_core.pose import Pose
from sonar_core.readers import open_source
from sonar_core.sidescan.builder import FrameBuilder
from sonar_perception.geohazard.detector import Detector
from sonar_perception.geohazard.line import scan
from sonar_perception.targets.candidates import Candidate, merged
from sonar_perception.targets.search import TargetSearch, without_debris
from sonar_sim.config import SeabedConfig, SonarConfig, VehicleConfig
from sonar_sim.objects import Thing
from sonar_sim.patch import Label
from sonar_sim.seabed import Seabed
from sonar_sim.survey import Survey
from support import real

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
    def box(odds, *bounds):
        return Candidate(Pose(), np.array(bounds, float), SQUARE, odds)

    found = [box(2, 0, 0, 40, 10), box(2, 2, 0, 42, 10), box(1, 0, 0, 8, 8), box(0, 50, 0, 60, 9)]
    (first, parts), (second, _) = merged(found)
    assert first.bounds == approx([1, 0, 41, 10]) and len(parts) == 3
    assert second.bounds == approx([50, 0, 60, 9])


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


def test_the_model_is_remade_without_real_data(tmp_path):
    pytest.importorskip("torch")
    options = ["--start", "random", "--scenes", "6", "--steps", "3"]
    command = [sys.executable, "-m", "sonar_train.shipped_targets", tmp_path / "a.onnx", *options]
    subprocess.run(command, check=True, capture_output=True)
    model = Model(tmp_path / "a.onnx", "targets")
    assert model.run(np.zeros((1, 2, 64, 96), "f4")).shape == (1, 6, 8, 12)
    assert [each.name for each in tmp_path.iterdir()] == ["a.onnx"]
