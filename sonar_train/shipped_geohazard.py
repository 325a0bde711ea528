"""Trains the shipped geohazard model: python -m sonar_train.shipped_geohazard DATA MODEL."""

from functools import partial
from pathlib import Path

import click
import torch
from rich.progress import track

from sonar_core.inference import ModelCard
from sonar_sim import backgrounds
from sonar_train import simulated_geohazards
from sonar_train.export import export
from sonar_train.loop import fit
from sonar_train.networks.fast_unet import FastUNet
from sonar_train.simulated_geohazards import CHANNELS

BATCH = 12


@click.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.argument("model", type=click.Path(path_type=Path))
@click.option("--scenes", default=6000, show_default=True)
@click.option("--steps", default=16000, show_default=True)
def main(data: Path, model: Path, scenes: int, steps: int) -> None:
    examples = [
        simulated_geohazards.example(seed, bare=seed % 5 == 0)
        for seed in track(range(scenes), "Simulating")
    ]
    torch.manual_seed(0)
    network = FastUNet(len(CHANNELS), outputs=2)
    batch = partial(simulated_geohazards.batch, examples, backgrounds.load(data), BATCH)
    checkpoint = model.with_suffix(".checkpoint")
    for _ in track(
        fit(network, batch, simulated_geohazards.loss, steps, checkpoint=checkpoint), total=steps
    ):
        pass
    recipe: dict[str, str | int | float] = {
        "network": "FastUNet",
        "data": "simulated; a fifth on real backgrounds (SASSED 13, CIDCO aircraft channel 0)",
        "scenes": scenes,
        "steps": steps,
        "batch": BATCH,
    }
    card = ModelCard("geohazard", CHANNELS, [0.02, 0.4], 0.5, network.stride, recipe, 0.8)
    export(torch.nn.Sequential(network, torch.nn.Sigmoid()), card, model)
    checkpoint.unlink(missing_ok=True)


if __name__ == "__main__":
    main()
