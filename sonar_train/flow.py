"""Trains the flow network on any pictures, under synthetic warps."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch

from sonar_core.frame import Frame
from sonar_core.inference import ModelCard
from sonar_perception.csas.learned_flow import SIDE
from sonar_perception.csas.texture import texture
from sonar_sim import warps
from sonar_train.export import export
from sonar_train.loop import Batch
from sonar_train.networks.lite_flow import LiteFlow
from sonar_train.run import Run

_STEPS, _BATCH, _CROP, _RATE = 2500, 8, 96, 2e-3
_MAX_SHIFT_CELLS, _TURN, _MAX_BEND_CELLS = 4, 0.02, 1.5
_LOOKS = (1, 2, 6)
_LEVEL_WEIGHTS = (1, 0.5, 0.3)
"""In the loss, finest first."""
_SIDES = (SIDE, 2 * SIDE, 4 * SIDE)


def pictures(frame: Frame) -> list[np.ndarray]:
    """A frame's amplitude at the few sizes that training draws from."""
    longest = max(frame.grid.shape)
    sides = {max(min(side, longest), _CROP) for side in _SIDES}
    return [
        frame.resampled(frame.grid.resolution_m * longest / side).amplitude
        for side in sorted(sides)
    ]


def train(images: Sequence[np.ndarray], run: Run, out: Path) -> dict[str, object]:
    """The network learns what is left once the passes have been placed rigidly."""
    network = LiteFlow()
    run.stage("flow", network, partial(_batch, images), _loss, _STEPS, _RATE)
    recipe: dict[str, str | int | float] = {"network": "LiteFlowNet", "effort": run.config.effort}
    card = ModelCard("flow", ["reference", "other"], [0, 0], 0, network.stride, recipe)
    export(network, card, out)
    return {"Pictures": len(images)}


def _batch(images: Sequence[np.ndarray], rng: np.random.Generator) -> Batch:
    """The pairs of textures, the true flows, and where the first of a pair has data."""
    textures, flows, seen = [], [], []
    for index in rng.integers(len(images), size=_BATCH):
        shift, bend = rng.uniform(0, _MAX_SHIFT_CELLS), rng.uniform(0, _MAX_BEND_CELLS)
        flow = warps.random_flow(rng, _CROP, shift, _TURN, bend)
        both = warps.pair(images[index], flow, rng, int(rng.choice(_LOOKS)))
        textures.append([texture(each, each > 0) for each in both])
        flows.append(flow.transpose(2, 0, 1))
        seen.append([both[0] > 0])
    return tuple(np.array(each, np.float32) for each in (textures, flows, seen))


def _loss(flows: torch.Tensor, truth: torch.Tensor, seen: torch.Tensor) -> torch.Tensor:
    """The end-point error of each level."""
    total = flows.new_zeros(())
    for weight, flow in zip(_LEVEL_WEIGHTS, flows.split(2, 1), strict=True):
        error = ((flow - truth).square().sum(1, True) + 1e-3).sqrt()
        total = total + weight * (error * seen).mean()
    return total
