"""Trains the shipped geohazard model: python -m sonar_train.geohazard.shipped DATA MODEL."""

from functools import partial
from pathlib import Path

import click
import torch
from rich.progress import track

from sonar_core.inference import ModelCard
from sonar_perception.geohazard.segmenter import COARSE
from sonar_sim import backgrounds
from sonar_train.export import export, stored_weights
from sonar_train.geohazard import simulated
from sonar_train.geohazard.simulated import CHANNELS
from sonar_train.loop import fit
from sonar_train.networks.fast_unet import FastUNet

BATCH = 12
_RECIPES = {False: (6000, 16_000, 4e-3), True: (9000, 30_000, 2.5e-3)}
"""Scenes, steps and learning rate: for coarse cells, and for fine ones."""


@click.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.argument("model", type=click.Path(path_type=Path))
@click.option("--fine", is_flag=True, help="Go on from the coarse weights, with boulder fields.")
def main(data: Path, model: Path, fine: bool) -> None:
    scenes, steps, rate = _RECIPES[fine]
    examples = [simulated.example(s, fine) for s in track(range(scenes), "Simulating")]
    torch.manual_seed(0)
    network = FastUNet(len(CHANNELS), outputs=2)
    if fine:
        network.load_state_dict(stored_weights(COARSE), strict=False)
    batch = partial(simulated.batch, examples, backgrounds.load(data), BATCH)
    checkpoint = model.with_suffix(".checkpoint")
    for _ in track(
        fit(network, batch, simulated.loss, steps, rate, checkpoint, muon=fine),
        total=steps,
    ):
        pass
    recipe: dict[str, str | int | float] = {
        "network": "FastUNet",
        "data": "simulated; some on real backgrounds (SASSED 13, CIDCO aircraft channel 0)",
        "scenes": scenes,
        "steps": steps,
        "batch": BATCH,
    }
    card = ModelCard("geohazard", CHANNELS, [0.02, 0.4], 0.5, network.stride, recipe, 0.8)
    export(torch.nn.Sequential(network, torch.nn.Sigmoid()), card, model)
    checkpoint.unlink(missing_ok=True)


if __name__ == "__main__":
    main()
