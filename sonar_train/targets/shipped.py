"""Trains the shipped target model: python -m sonar_train.targets.shipped MODEL --data DATA."""

import math
import multiprocessing
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from multiprocessing.pool import Pool
from pathlib import Path

import click
import numpy as np
import torch
from threadpoolctl import threadpool_limits

from sonar_perception.targets.finder import CALIBRATION, CIRCULAR_CALIBRATION
from sonar_perception.targets.search import TargetSearch
from sonar_train.config import TrainingConfig
from sonar_train.loop import Batch
from sonar_train.run import Run
from sonar_train.targets import real, simulated
from sonar_train.targets.calibration import (
    EVERY_CANDIDATE,
    along_a_line,
    judge,
    judge_passes,
    platt,
)
from sonar_train.targets.crops import Library
from sonar_train.targets.export import Recipe, export_targets
from sonar_train.targets.loss import loss
from sonar_train.targets.network import TargetNetwork
from sonar_train.targets.picture import Picture
from sonar_train.targets.teacher import Teacher, with_proxy_masks

_TEACHER_STEPS, _STUDENT_STEPS, _LAST_STEPS = 300, 8500, 2500
_RATE, _LAST_RATE, _TRUNK_RATE_SHARE = 2e-3, 1e-3, 0.3
_CALIBRATING_SHARE, _EXAMPLE_BATCHES = 0.04, 4
_SHARES = {
    "wrecks": 0.31,
    "river": 0.05,
    "real seabed": 0.10,
    "seabed": 0.10,
    "target": 0.13,
    "boulder": 0.03,
    "circular": 0.28,
}
_TEACHER_SHARES = _SHARES | {"circular": 0.0}
_SEABEDS = {"real seabed": 0.55, "seabed": 0.45}
_FIRST_SCENES, _TEACHER_SCENES, _ALL_SCENES_BY = 0.01, 0.1, 0.5
"""Scenes are made while the networks learn: these shares of them before the teacher's first and
last steps, and the rest by that share of the student's."""


@dataclass
class Sources:
    data: Path | None
    resnet: str
    dino: str
    scenes: int


class Scenes:
    """Takes simulated pictures into a library, in order, as training goes on."""

    def __init__(self, library: Library, pictures: Iterator[Picture], count: int) -> None:
        self._library, self._pictures, self._count, self._taken = library, pictures, count, 0

    def take_to(self, share: float) -> None:
        while self._taken < min(max(share * self._count, simulated.ROUND), self._count):
            self._library.add(simulated.kind_of(self._taken).value, [next(self._pictures)])
            self._taken += 1

    def growing(self, first: float, last: float, by: float, done: float) -> bool:
        """For `Run.stage`, which it never stops."""
        self.take_to(float(np.interp(done, (0, by), (first, last))))
        return False


def read_wrecks(data: Path, split: str, pool: Pool) -> list[Picture]:
    """They have only boxes."""
    return list(chain(*pool.starmap(real.wreck, real.wreck_boxes(data, split).items())))


def add_other_real_sets(library: Library, data: Path, pool: Pool) -> None:
    library.add("river", pool.map(real.river_tile, real.river_split(data)[0]))
    library.add("real seabed", pool.starmap(real.seabed, real.seabed_paths(data)))


def learn(
    name: str,
    network: TargetNetwork,
    batch: Callable[[np.random.Generator], Batch],
    steps: int,
    rate: float,
    run: Run,
    growing: Callable[[float], bool] = lambda done: False,
) -> None:
    shares: dict[torch.nn.Module, float] = {network.trunk: _TRUNK_RATE_SHARE}
    run.stage(name, network, batch, loss, steps, rate, growing, muon=True, rate_shares=shares)


def train_teacher(library: Library, scenes: Scenes, sources: Sources, run: Run) -> Teacher:
    teacher = Teacher()
    if sources.resnet != "random":
        teacher.start_from(sources.resnet)
    if sources.dino != "random":
        teacher.dino.start_from(sources.dino)
    batch = partial(library.batch, _TEACHER_SHARES, _SEABEDS)
    growing = partial(scenes.growing, _FIRST_SCENES, _TEACHER_SCENES, 1)
    learn("teacher", teacher, batch, _TEACHER_STEPS, _RATE, run, growing)
    return teacher


def calibration(network: TargetNetwork, data: Path, run: Run) -> Recipe:
    """From the scenes that it has not learned from yet."""
    export_targets(network, {}, path := run.folder / "calibration.onnx")
    held_out = real.wreck_boxes(data, "held out").items()
    search = partial(along_a_line, TargetSearch(path, EVERY_CANDIDATE))
    return dict(zip(CALIBRATION, platt(judge(search, held_out)), strict=True))


def circular_calibration(network: TargetNetwork, scenes: int, run: Run) -> Recipe:
    """From simulated passes whose seeds follow those of the `scenes` that it learned from."""
    export_targets(network, {}, path := run.folder / "calibration.onnx")
    seeds = range(scenes, scenes + math.ceil(_CALIBRATING_SHARE * scenes))
    return dict(zip(CIRCULAR_CALIBRATION, platt(judge_passes(path, seeds)), strict=True))


def trained(
    sources: Sources, library: Library, run: Run, pool: Pool
) -> tuple[TargetNetwork, Recipe]:
    """The network, and its calibration. Simulated targets have masks, and need no teacher."""
    data = sources.data
    if data:
        add_other_real_sets(library, data, pool)
        learned, held_out = (read_wrecks(data, each, pool) for each in ("learn", "held out"))
    scenes = Scenes(library, pool.imap(simulated.picture, range(sources.scenes)), sources.scenes)
    scenes.take_to(_FIRST_SCENES)
    if data:
        library.add("wrecks", learned)
        teacher = train_teacher(library, scenes, sources, run)
        del library.sets["wrecks"]
        library.add("wrecks", (with_proxy_masks(teacher, each) for each in learned))

    network, batch = TargetNetwork(), partial(library.batch, _SHARES, _SEABEDS)
    if sources.resnet != "random":
        network.start_from(sources.resnet)
    scenes.take_to(_TEACHER_SCENES)
    growing = partial(scenes.growing, _TEACHER_SCENES, 1, _ALL_SCENES_BY)
    learn("student", network, batch, _STUDENT_STEPS, _RATE, run, growing)
    scenes.take_to(1)
    if not data:
        return network, {}
    fitted = calibration(network, data, run)
    library.add("wrecks", (with_proxy_masks(teacher, each) for each in held_out))
    learn("every scene", network, batch, _LAST_STEPS, _LAST_RATE, run)
    return network, fitted


@click.command()
@click.argument("model", type=click.Path(path_type=Path))
@click.option("--data", type=click.Path(exists=True, path_type=Path), help="The real sets.")
@click.option("--resnet", default="timm/resnet18.a1_in1k", help="Or a file, or `random`.")
@click.option("--dino", default="facebook/dinov2-small", help="Or a file, or `random`.")
@click.option("--scenes", default=5400, show_default=True, help="Simulated ones.")
@click.option("--effort", default=1.0, show_default=True, help="Scales the steps.")
def main(
    model: Path, data: Path | None, resnet: str, dino: str, scenes: int, effort: float
) -> None:
    """An interrupted run resumes when it is given again."""
    sources = Sources(data, resnet, dino, max(scenes, simulated.ROUND))
    run = Run(model, TrainingConfig(effort), sources)
    recipe: Recipe = {
        "start": Path(resnet).name,
        "teacher": Path(dino).name if data else "none",
        "data": real.CREDIT if data else "simulated",
        "masks": "model-labelled, where the data has only boxes",
        "scenes": sources.scenes,
        "effort": effort,
    }
    library, context = Library(), multiprocessing.get_context("spawn")
    with context.Pool(initializer=threadpool_limits, initargs=(1,)) as pool:
        network, fitted = trained(sources, library, run, pool)
    fitted |= circular_calibration(network, sources.scenes, run)
    examples = library.examples(_SHARES, _SEABEDS, math.ceil(_EXAMPLE_BATCHES * min(effort, 1)))
    export_targets(network, recipe | fitted, model, examples)
    run.finish()


if __name__ == "__main__":
    main()
