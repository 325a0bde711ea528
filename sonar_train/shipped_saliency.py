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
    (name, np.s_[:, :], False) for name in ("scenes/sassed_13.png", "scenes/aircraft_channel0.jpg")
]
_ITEM = Item(Path("simulated"), Path("simulated"), "simulated")


def simulated_samples(
    task: SaliencyTask, data: Path, seeds: range, left_out: Label | None = None
) -> Iterator[Sample]:
    """Of every 20: 8 circular passes, 11 single looks, and real seabed with no target."""
    real, whole = backgrounds.load(data), backgrounds.load(data, _WHOLE_IMAGES)
    for seed in seeds:
        if seed % 20 < 8:
            frame, label = simulated_targets.circular_pass(seed)
        elif seed % 20 < 19:
            frame, label = simulated_targets.single_look(seed, real)
        else:
            frame, label = simulated_targets.real_seabed(seed, whole)
        if left_out is None or not (label == left_out).any():
            channels, truth, valid = (
                each.astype(np.float16)
                for each in (task.channels(frame), label >= Label.VESSEL, frame.valid)
            )
            yield Sample(_ITEM, channels, truth, valid, frame.grid.resolution_m)


@click.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.argument("model", type=click.Path(path_type=Path))
@click.option("--scenes", default=4500, show_default=True)
@click.option("--effort", default=2.5, show_default=True)
def main(data: Path, model: Path, scenes: int, effort: float) -> None:
    task = SaliencyTask(MbCednConfig(start="random"))
    task.recipe["data"] = "simulated; real backgrounds from SASSED 13 and CIDCO aircraft channel 0"
    task.recipe["broad_side"] = 88
    samples = list(track(simulated_samples(task, data, range(scenes)), "Simulating", scenes))
    run = Run(model, TrainingConfig(effort), scenes)
    task.train(samples, run, model)
    run.finish()


if __name__ == "__main__":
    main()
