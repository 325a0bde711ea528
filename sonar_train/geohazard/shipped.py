"""Trains the shipped model from nothing: python -m sonar_train.geohazard.shipped MODEL."""

from pathlib import Path

import click
import torch
from rich.progress import track

from sonar_core.inference import ModelCard
from sonar_perception.geohazard import channels
from sonar_train.export import export
from sonar_train.geohazard.calibration import judge
from sonar_train.geohazard.examples import examples
from sonar_train.geohazard.losses import twin_loss
from sonar_train.geohazard.simulated import Scenes
from sonar_train.loop import DEVICE, Batch, fit
from sonar_train.networks.fast_unet import FastUNet

SCENES, STEPS, PICTURES = 4000, 18_000, 10
THRESHOLD = 0.5
RESOLUTIONS_M = [0.02, 0.4]
_CALIBRATION_SHARE, _VIEWS_A_SCENE, _EXAMPLE_VIEWS = 0.08, 4, 64
_REAL_SEABED = "some on real seabed: SASSED (NSWC Panama City Division), CIDCO aircraft channel 0"
_RATE = 4e-3
_BARE_SHARE = 0.08
"""Of a batch: recordings of coarse speckle alone, which look like faint rubble."""


def simulate(seeds: range, data: Path | None) -> Scenes:
    return Scenes(track(examples(seeds, data), "Simulating", len(seeds)), len(seeds), DEVICE)


def batch(scenes: Scenes, pictures: int) -> Batch:
    views = scenes.views(pictures, twins=True, bare=round(_BARE_SHARE * pictures))
    return views.channels(), views.hazard[:, None], views.centres[:, None], views.weight[:, None]


def learn(network: FastUNet, scenes: Scenes, steps: int, pictures: int, checkpoint: Path) -> None:
    training = fit(
        network,
        lambda _: batch(scenes, pictures),
        twin_loss,
        steps,
        _RATE,
        checkpoint,
        muon=True,
        replay=True,
    )
    for _ in track(training, "Learning", steps):
        pass


def train(
    scenes: Scenes, fresh: Scenes, steps: int, pictures: int, source: str, model: Path
) -> None:
    """Learns from `scenes`, and fits the score on `fresh` ones."""
    torch.manual_seed(0)
    network = FastUNet(len(channels.SHIPPED), outputs=2)
    checkpoint = model.with_name(f"{model.name}.{len(scenes)}-{steps}-{pictures}.checkpoint")
    learn(network, scenes, steps, pictures, checkpoint)
    torch.manual_seed(steps)
    judged = judge(network, fresh, _VIEWS_A_SCENE * len(fresh), THRESHOLD)
    recipe: dict[str, str | int | float] = {
        "network": "FastUNet",
        "data": source,
        "scenes": len(scenes),
        "steps": steps,
        "batch": pictures,
    }
    card = ModelCard(
        "geohazard",
        channels.SHIPPED,
        RESOLUTIONS_M,
        THRESHOLD,
        network.stride,
        recipe,
        score_weights=judged.weights(),
    )
    inputs = [fresh.views(_EXAMPLE_VIEWS).channels()]
    export(torch.nn.Sequential(network, torch.nn.Sigmoid()), card, model, inputs)
    checkpoint.unlink(missing_ok=True)


@click.command(context_settings={"show_default": True})
@click.argument("model", type=click.Path(dir_okay=False, path_type=Path))
@click.option(
    "--data",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The folder of real sets. Without it, all seabed is simulated.",
)
@click.option("--scenes", default=SCENES, type=click.IntRange(1), help="Each takes 260 kB.")
@click.option("--steps", default=STEPS, type=click.IntRange(1))
@click.option("--batch", "pictures", default=PICTURES, type=click.IntRange(1))
def main(model: Path, data: Path | None, scenes: int, steps: int, pictures: int) -> None:
    """It takes 50 minutes on one core. An interrupted run resumes when it is given again."""
    fresh = range(scenes, scenes + 1 + int(_CALIBRATION_SHARE * scenes))
    source = f"simulated scenes, {_REAL_SEABED}" if data else "simulated scenes"
    train(simulate(range(scenes), data), simulate(fresh, data), steps, pictures, source, model)


if __name__ == "__main__":
    main()
