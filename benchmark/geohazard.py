"""Geohazards, beside a highlight-and-shadow CFAR detector and the paper's student."""

import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from benchmark import boulders, paper_student, paper_table, reviews
from benchmark.common import data
from sonar_core.config import FrameConfig
from sonar_core.detection import Detection
from sonar_core.frame import Frame
from sonar_core.pose import Pose
from sonar_core.readers import open_source
from sonar_core.readers.source import Source
from sonar_core.sidescan.builder import FrameBuilder
from sonar_core.writers.mask import ImageMask
from sonar_perception.geohazard.catalogue import catalogue
from sonar_perception.geohazard.config import CatalogueConfig, GeohazardConfig
from sonar_perception.geohazard.detector import Detector
from sonar_perception.geohazard.line import Line, scan
from sonar_sim.config import SeabedConfig, SonarConfig, VehicleConfig
from sonar_sim.objects import Thing
from sonar_sim.patch import Label
from sonar_sim.seabed import Seabed
from sonar_sim.survey import Survey
from sonar_train.config import ProxyConfig, TrainingConfig
from sonar_train.evaluation import SEGMENTERS, score
from sonar_train.folder import read_folder
from sonar_train.geohazard.from_masks import GeohazardTask
from sonar_train.geohazard.proxy import probability
from sonar_train.networks.fast_unet import Committee
from sonar_train.run import Run
from sonar_train.samples import read_samples

ROCK = FrameConfig(resolution=0.2)


def trained_on_rock(
    student: str, masks: str, tested: str = "transect3", effort: float = 1
) -> Iterator[dict]:
    """`masks` starts the names of the strips whose masks are used. Transect 3 never trains."""
    items = read_folder(data("mallorca_rock"))
    test = [each for each in items if each.line == tested]
    items = [each for each in items if each.line not in (tested, "transect3")]
    items = [
        each if each.path.name.startswith(masks) else each._replace(mask=None) for each in items
    ]
    task, started_s = GeohazardTask(ProxyConfig(student), items, ROCK), time.process_time()
    case = {"case": f"rock, masks of {masks}*", "data": "real"}
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder) / "model.onnx"
        samples = read_samples(items, ROCK, task.frames, task.channels, lambda _: None)
        task.train(samples, Run(model, TrainingConfig(effort), ""), model)
        minutes = round((time.process_time() - started_s) / 60, 1)
        yield case | {
            "method": f"{student} student",
            **score(SEGMENTERS["geohazard"](model), test, ROCK).figures(),
            "cpu_minutes": minutes,
        }
    if task.teacher:
        yield case | {
            "method": "teacher",
            **score(partial(_by_teacher, task), test, ROCK).figures(),
        }


def _by_teacher(task: GeohazardTask, source: Source) -> np.ndarray:
    mask = ImageMask(source.pixels)
    for frame in source.stretches():
        hazard = probability(Committee([task.teacher]), task.channels(frame)[:1]) >= 0.5
        mask.add(hazard & frame.core, frame.grid)
    return mask.image > 0


def untrained_on_rock(method: str, model: Path | None = None) -> Iterator[dict]:
    items = read_folder(data("mallorca_rock"))
    for name, tested in (
        ("all", items),
        ("3", [each for each in items if each.line == "transect3"]),
    ):
        figures = score(SEGMENTERS["geohazard"](model), tested, ROCK).figures()
        yield {"case": f"rock, transects: {name}", "data": "real", "method": method, **figures}


def shipped_on_real() -> Iterator[dict]:
    yield from untrained_on_rock("shipped")
    detector = Detector()
    lines = [
        scan(open_source(data(f"gullmarsfjord/line{n}.yaml")), detector) for n in (170, 171, 173)
    ]
    hectares = sum(each.area_m2 for line in lines for each in line.footprints) / 1e4
    yield {
        "case": "trawled mud",
        "data": "real",
        "method": "shipped",
        "a_hectare": round(sum(len(line.detections) for line in lines) / hectares, 2),
    }
    for cell_m in (0.02, 0.03, 0.05, 0.1):  # Its scale is not recorded.
        mask = scan(
            open_source(data("scenes/sassed_19.png"), FrameConfig(resolution=cell_m)), detector
        ).mask
        yield {
            "case": f"ripples at {cell_m} m",
            "data": "real",
            "method": "shipped",
            "ripple_field_percent": round(100 * float((mask[:, :430] > 0).mean()), 3),
            "whole_picture_percent": round(100 * float((mask > 0).mean()), 3),
        }


def simulated_boulders(student: Path) -> Iterator[dict]:
    """CFAR and the paper's `student` get the thresholds that suit each test set best."""
    settings = product((1.3, 1.5, 1.7, 2.0, 2.3), (0.35, 0.45, 0.55, 0.65))
    methods = {
        "shipped": [_finder(GeohazardConfig())],
        "CFAR": [partial(boulders.cfar, bright=a, dark=b) for a, b in settings],
        "paper's student": [_finder(GeohazardConfig(str(student), t)) for t in (0.5, 0.7, 0.85)],
    }
    for (name, cases), method in product(boulders.cases(1_000_000, 80), methods):
        scores = [boulders.score(each, cases) for each in methods[method]]
        case = {"case": f"boulders on {name} seabed", "data": "simulated", "method": method}
        yield case | min(scores, key=lambda each: each["errors"])


def _finder(config: GeohazardConfig) -> Callable[[Frame], list[Detection]]:
    detector = Detector(replace(config, no_targets=True))
    return lambda frame: detector.detect(frame).detections + detector.flush()


def overlapping_lines(seeds: range = range(6)) -> Iterator[dict]:
    """Boulders on a 2 m lattice, seen from both sides. One line's navigation is 3 m out."""
    found = duplicates = merges = 0
    for seed in seeds:
        rng = np.random.default_rng([seed, 16])
        places = 2.0 * np.argwhere(rng.random((14, 5)) < 0.6) + (10, 11)
        things = [
            Thing(Label.BOULDER, *at, rng.uniform(0.4, 0.8), rng.uniform(0, 7), i)
            for i, at in enumerate(places)
        ]
        seabed = Seabed(SeabedConfig(seed, rock=0, rubble=0, boulders_ha=0, targets_ha=0), things)
        error = Pose(*(Pose(yaw=rng.uniform(0, 7)) @ Pose(3))[:2])
        lines = [_line(seabed, Pose(), Pose()), _line(seabed, Pose(48, 30, np.pi), error)]
        owner = {}
        for line, off in zip(lines, (Pose(), error), strict=True):
            for each in line.detections:
                distances = np.hypot(*(places + off[:2] - each.pose[:2]).T)
                owner[each] = int(distances.argmin()) if distances.min() < 0.9 else None
        records = [
            {owner[each] for each in record.originals} - {None}
            for record in catalogue(lines, CatalogueConfig())
        ]
        seen = set().union(*records)
        found, duplicates = found + len(seen), duplicates + sum(map(len, records)) - len(seen)
        merges += sum(len(each) > 1 for each in records)
    yield {
        "case": "overlapping lines",
        "data": "simulated",
        "boulders": found,
        "duplicates": round(duplicates / found, 3),
        "false_merges": round(merges / found, 3),
    }


def _line(seabed: Seabed, start: Pose, error: Pose) -> Line:
    vehicle = VehicleConfig(speed_m_s=1.0, scale_error=0.003, current_y_m_s=-0.05)
    survey, detector = (
        Survey(seabed, SonarConfig(range_m=26, step_m=0.05), vehicle, int(start.x), start),
        Detector(),
    )
    frames = FrameBuilder(FrameConfig()).frames(survey.fly(start.apply([(0, 0), (48, 0)])))
    found = [each for frame in frames for each in detector.detect(frame).detections]
    return Line(
        str(start), "EPSG:32632", True, [each.moved(error) for each in found + detector.flush()]
    )


def run() -> Iterator[dict]:
    yield from shipped_on_real()
    yield from overlapping_lines()
    yield from reviews.run()
    yield from trained_on_rock("pair", "transect")
    yield from trained_on_rock("fast", "transect")
    yield from trained_on_rock("paper", "transect")
    yield from trained_on_rock("pair", "transect1a")
    with tempfile.TemporaryDirectory() as folder:
        student = paper_student.train(Path(folder) / "student.onnx")
        yield from untrained_on_rock("paper's student, trained on simulation", student)
        yield from simulated_boulders(student)
        yield from paper_table.table(Path(folder))
