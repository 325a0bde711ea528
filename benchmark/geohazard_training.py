"""Geohazard models that are trained here: minutes on a GPU, and hours without one."""

import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmark import boulders, geohazard_cases, paper_student
from benchmark.common import data
from benchmark.geohazard_cases import ROCK
from sonar_core.readers.source import Source
from sonar_core.writers.mask import ImageMask
from sonar_train.config import ProxyConfig, TrainingConfig
from sonar_train.evaluation import SEGMENTERS, score
from sonar_train.folder import read_folder
from sonar_train.geohazard.from_masks import GeohazardTask
from sonar_train.geohazard.proxy import probability
from sonar_train.networks.fast_unet import Committee
from sonar_train.run import Run
from sonar_train.samples import read_samples


def trained_on_rock(
    student: str, masks: str, tested: str = "transect3", effort: float = 1, seed: int = 0
) -> Iterator[dict]:
    """`masks` starts the names of the strips whose masks are used. Transect 3 never trains."""
    items = read_folder(data("mallorca_rock"))
    test = [each for each in items if each.line == tested]
    items = [each for each in items if each.line not in (tested, "transect3")]
    items = [
        each if each.path.name.startswith(masks) else each._replace(mask=None) for each in items
    ]
    task, started_s = GeohazardTask(ProxyConfig(student), items, ROCK), time.monotonic()
    case = {"case": f"rock, masks of {masks}*", "data": "real", "seed": seed}
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder) / "model.onnx"
        samples = read_samples(items, ROCK, task.frames, task.channels, lambda _: None)
        task.train(samples, Run(model, TrainingConfig(effort, seed), ""), model)
        minutes = round((time.monotonic() - started_s) / 60, 1)
        yield case | {
            "method": f"{student} student",
            **score(SEGMENTERS["geohazard"](model), test, ROCK).figures(),
            "minutes": minutes,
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


def student_of_simulation(model: Path) -> Iterator[dict]:
    """The paper's student gets the threshold that suits each test best."""
    finders = [geohazard_cases.detector(model, threshold=each) for each in (0.5, 0.7, 0.85)]
    method = {"method": "paper's student, trained on simulation"}
    best = max((geohazard_cases.rock(each) for each in finders), key=lambda each: each.mean_iou)
    yield {"case": "rock, transects 0123", "data": "real", **method, **best.figures()}
    for row in boulders.best_of([partial(geohazard_cases.found_on, each) for each in finders]):
        yield row | method


def run() -> Iterator[dict]:
    for student in ("pair", "fast", "paper"):
        yield from trained_on_rock(student, "transect")
    with tempfile.TemporaryDirectory() as folder:
        yield from student_of_simulation(paper_student.train(Path(folder) / "student.onnx"))
