"""The target search on real wrecks that it has not seen, and on real seabed that has none."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from benchmark import endless
from benchmark.common import data
from benchmark.reliability import Records, reliability
from sonar_core.config import FrameConfig
from sonar_core.detection import Detection
from sonar_core.frame import Frame
from sonar_core.pose import Pose
from sonar_core.readers import open_source
from sonar_core.sidescan.builder import FrameBuilder
from sonar_perception.geohazard.config import GeohazardConfig
from sonar_perception.geohazard.detector import Detector
from sonar_perception.targets.finder import LABEL
from sonar_sim.config import SeabedConfig, SonarConfig, VehicleConfig
from sonar_sim.objects import Thing
from sonar_sim.patch import Label
from sonar_sim.seabed import Seabed
from sonar_sim.survey import Survey
from sonar_train.targets.calibration import EVERY_CANDIDATE, judge
from sonar_train.targets.export import THRESHOLD
from sonar_train.targets.real import wreck_boxes

_BARE_M = 1000
_FIRST_SEED, _APART_M, _NEAR_M = 6_000_000, 8.0, 2.0
_SMALL_LABELS = [
    each
    for label in (Label.CLUTTER, Label.DEBRIS, Label.ORDNANCE)
    for each in (label, Label.BOULDER)
] * 2


def search(frames: Iterable[Frame], threshold: float = 0.0) -> list[Detection]:
    """The targets that `geohazards` gives. A `threshold` of 0 is its default."""
    detector = Detector(GeohazardConfig(target_threshold=threshold))
    found = [each for frame in frames for each in detector.detect(frame).detections]
    return [each for each in found + detector.flush() if each.label == LABEL]


def pictures(split: str = "test") -> Iterator[dict]:
    boxes = wreck_boxes(data("wrecks").parent, split)
    judged = judge(lambda source: search(source.stretches(), EVERY_CANDIDATE), boxes.items())
    name = f"wrecks, {split} split"
    yield {"case": name, "data": "real", **judged.figures(THRESHOLD)}
    yield from reliability("targets", [Records(name, "real", judged.score, judged.is_right)])


def amid_bare_pings(frames: list[Frame]) -> list[Frame]:
    """With a kilometre of simulated bare seabed before them, and another after."""
    bare = list(FrameBuilder(FrameConfig()).frames(endless.run(0, _BARE_M, range_m=50)))
    assert frames[0].track and frames[-1].track
    before = frames[0].track.pose(0) @ Pose(-_BARE_M)
    after = frames[-1].track.pose(-1)
    return [each.moved(before) for each in bare] + frames + [each.moved(after) for each in bare]


def lines() -> Iterator[dict]:
    for name in ("xtf/Demowreck.xtf", "xtf/scotsman-iver2.xtf"):
        frames = list(open_source(data(name)).frames())
        for case, own in ((name, frames), (f"{name}, amid bare pings", amid_bare_pings(frames))):
            found = [(round(each.length_m), round(each.score, 2)) for each in search(own)]
            yield {"case": case, "data": "real", "length_m_and_score": found}


def false_targets() -> Iterator[dict]:
    sites: dict[str, tuple[list[Path], float]] = {
        "Gullmarsfjord": (sorted(data("gullmarsfjord").glob("*.yaml")), 0),
        "Mallorca": (sorted(data("mallorca_rock/images").iterdir()), 0.2),
        "the reef": ([data("other_sonars/reef_log_samples.xtf")], 0),
    }
    for name, (paths, resolution_m) in sites.items():
        count, area_m2 = 0, 0.0
        for path in paths:
            frames = list(open_source(path, FrameConfig(resolution=resolution_m)).stretches())
            count += len(search(frames))
            area_m2 += sum(each.core.sum() * each.grid.resolution_m**2 for each in frames)
        hectares = round(float(area_m2) / 1e4, 1)
        yield {"case": f"false targets, {name}", "data": "real", "count": count, "ha": hectares}


def small_targets(first_seed: int = _FIRST_SEED, lines: int = 8) -> Iterator[dict]:
    """Objects of 1 to 4 m, which only a close view shows. Targets and boulders take turns."""
    is_taken: dict[bool, list[bool]] = {True: [], False: []}
    for seed in range(first_seed, first_seed + lines):
        things = _small_things(seed)
        seabed = Seabed(SeabedConfig(seed, boulders_ha=0, targets_ha=0), things)
        survey = Survey(seabed, SonarConfig(range_m=25, step_m=0.04), VehicleConfig(), seed)
        readings = survey.fly(np.array([(0, 0), (things[-1].x + _APART_M, 0)]))
        found = search(FrameBuilder(FrameConfig()).frames(readings))
        for thing in things:
            is_near = (each.pose.distance(Pose(thing.x, thing.y)) < _NEAR_M for each in found)
            is_taken[thing.label != Label.BOULDER].append(any(is_near))
    for name, taken in (("targets", is_taken[True]), ("boulders", is_taken[False])):
        case = {"case": f"{name} of 1 to 4 m", "data": "simulated"}
        yield case | {"count": len(taken), "given_as_target": sum(taken)}


def _small_things(seed: int) -> list[Thing]:
    rng, things = np.random.default_rng(seed), []
    for index, label in enumerate(_SMALL_LABELS, 1):
        y = rng.choice([-1, 1]) * rng.uniform(9, 20)
        length_m, yaw = rng.uniform(1, 4), rng.uniform(0, 2 * np.pi)
        things.append(Thing(label, index * _APART_M, y, length_m, yaw, int(rng.integers(2**30))))
    return things


def run() -> Iterator[dict]:
    yield from false_targets()
    yield from lines()
    yield from small_targets()
    yield from pictures()
