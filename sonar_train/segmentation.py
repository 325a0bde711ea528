"""From a folder to a model and its report. Geohazards and saliency both train through here."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Protocol

import numpy as np

from sonar_core.config import FrameConfig
from sonar_core.frame import Frame
from sonar_core.readers.source import Source
from sonar_train import evaluation, report
from sonar_train.evaluation import SEGMENTERS, Confusion
from sonar_train.folder import Item
from sonar_train.run import Run
from sonar_train.samples import Sample, read_samples


class Task(Protocol):
    name: str

    def frames(self, source: Source) -> Iterable[Frame]: ...

    def channels(self, frame: Frame) -> np.ndarray: ...

    def train(self, samples: Sequence[Sample], run: Run, path: Path) -> None: ...


def train(
    task: Task, items: list[Item], config: FrameConfig, folds: int, run: Run, out: Path
) -> dict[str, object]:
    """Writes the model and its report, and gives the headline figures."""
    held_out = evaluation.folds(items, folds)
    with run.progress("reading") as show:
        samples = read_samples(items, config, task.frames, task.channels, show)
    scores = cross_validate(task, items, samples, config, held_out, run)
    task.train(samples, run, out)
    facts = report.write_segmentation(out, SEGMENTERS[task.name](out), items, config, run, scores)
    run.finish()
    return facts


def cross_validate(
    task: Task,
    items: list[Item],
    samples: list[Sample],
    config: FrameConfig,
    held_out: list[set[str]],
    run: Run,
) -> dict[str, Confusion]:
    """A held-out line's unlabelled images are held out too."""
    scores = {}
    for number, lines in enumerate(held_out, 1):
        run.prefix, path = f"fold {number} ", run.folder / f"fold {number}.onnx"
        if not path.exists():
            task.train([each for each in samples if each.item.line not in lines], run, path)
        tested = [item for item in items if item.line in lines]
        scores[", ".join(sorted(lines))] = evaluation.score(
            SEGMENTERS[task.name](path), tested, config
        )
    run.prefix = ""
    return scores
