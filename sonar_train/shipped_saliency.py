"""Trains the shipped saliency model: python -m sonar_train.shipped_saliency DATA MODEL."""

from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np
from rich.progress import track

from sonar_sim import backgrounds
from sonar_sim.patch import Label
from sonar_train import simulated_targets
from sonar_train.config import MbCednConfig, TrainingConfig
from sonar_train.folder import Item
from sonar_train.run import Run
from sonar_train.saliency import SaliencyTask
from sonar_train.samples import Sample

_WHOLE_IMAGES = [
    ("scenes/sassed_13.png", np.s_[:, :], False),
    ("scenes/aircraft_channel0.jpg", np.s_[:1150, :], True),
    ("scenes/aircraft_channel0.jpg", np.s_[1420:, :], True),
]
"""With the water column, but without the one object in them."""
_ITEM = Item(Path("simulated"), Path("simulated"), "simulated")


def shipped_task(start: str) -> SaliencyTask:
    return SaliencyTask(MbCednConfig(start=start, second_looks=4))


def simulated_samples(task: SaliencyTask, data: Path, seeds: range) -> Iterator[Sample]:
    """Of every 20: 11 circular passes, 8 single looks, and real seabed with no target.

    The line of each names its classes.
    """
    real, whole = backgrounds.load(data), backgrounds.load(data, _WHOLE_IMAGES)
    for seed in seeds:
        if seed % 20 < 11:
            frame, label = simulated_targets.circular_pass(seed)
        elif seed % 20 < 19:
            frame, label = simulated_targets.single_look(seed, real)
        else:
            frame, label = simulated_targets.real_seabed(seed, whole)
        channels, truth, valid = (
            each.astype(np.float16)
            for each in (task.channels(frame), label >= Label.VESSEL, frame.valid)
        )
        yield Sample(
            _ITEM._replace(line=" ".join(Label(each).name for each in np.unique(label))),
            channels,
            truth,
            valid,
            frame.grid.resolution_m,
        )


@click.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.argument("model", type=click.Path(path_type=Path))
@click.option("--scenes", default=12_000, show_default=True)
@click.option("--effort", default=2.75, show_default=True)
@click.option("--go-on", is_flag=True, help="From the shipped weights, on new scenes.")
def main(data: Path, model: Path, scenes: int, effort: float, go_on: bool) -> None:
    task = shipped_task("shipped" if go_on else "random")
    task.recipe["data"] = "simulated; real backgrounds from SASSED 13 and CIDCO aircraft channel 0"
    first = 200_000 * go_on
    run = Run(model, TrainingConfig(effort), scenes)
    samples = simulated_samples(task, data, range(first, first + scenes))
    task.train(track(samples, "Simulating", scenes), run, model)
    run.finish()


if __name__ == "__main__":
    main()
