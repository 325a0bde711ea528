"""Trains the shipped target model: python -m sonar_train.shipped_targets MODEL --data DATA."""

from functools import cache
from pathlib import Path

import click
import torch
from rich.progress import track

from sonar_perception.targets.search import TargetSearch
from sonar_train.loop import fit
from sonar_train.targets import crops, pictures
from sonar_train.targets.calibration import judge, platt
from sonar_train.targets.export import export_targets
from sonar_train.targets.loss import loss
from sonar_train.targets.network import TargetNetwork

_LEARNING_RATE = 1e-3
_REAL_DATA = (
    "simulated; the train split of SCTD 1.0 (Zhang, Tang, Zhong, Ning, Liu and Wu, IEEE TGRS 60,"
    " 2022), which has no licence text: its authors offer it for use with a citation, and gathered"
    " its pictures from many sources, a few with their owners' notices; as bare seabed, SASSED"
    " (NSWC Panama City Division, public release), CIDCO's aircraft channel 0 (MIT) and the"
    " target-free tiles of Jaszcz et al.'s SDVDs (ODbL 1.0)"
)


@click.command()
@click.argument("model", type=click.Path(path_type=Path))
@click.option("--data", type=click.Path(exists=True, path_type=Path), help="The real sets.")
@click.option("--start", default="timm/resnet18.a1_in1k", help="A ResNet-18, or `random`.")
@click.option("--scenes", default=1200, show_default=True, help="Simulated ones.")
@click.option("--steps", default=7000, show_default=True)
def main(model: Path, data: Path | None, start: str, scenes: int, steps: int) -> None:
    torch.manual_seed(0)
    network = TargetNetwork()
    if start != "random":
        network.start_from(start)
    library = cache(lambda: pictures.read_library(data, scenes))
    checkpoint = model.with_suffix(".checkpoint")
    training = fit(
        network, lambda rng: crops.batch(library(), rng), loss, steps, _LEARNING_RATE, checkpoint
    )
    for _ in track(training, "Training", steps):
        pass

    recipe: dict[str, str | int | float] = {
        "network": "ResNet-18 to its third stage, with a head for boxes and masks",
        "start": Path(start).name,
        "data": _REAL_DATA if data else "simulated",
        "scenes": scenes,
        "steps": steps,
        "odds_scale": 1.0,
        "odds_shift": 0.0,
    }
    export_targets(network, recipe, model)
    if data:
        held_out = pictures.wreck_boxes(data, "held out").items()
        judged = judge(TargetSearch(model, threshold=1e-6), held_out)
        recipe["odds_scale"], recipe["odds_shift"] = platt(judged)
        export_targets(network, recipe, model)
    checkpoint.unlink()


if __name__ == "__main__":
    main()
