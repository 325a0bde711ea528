"""Trains the flow network on any pictures, under synthetic warps."""

from collections.abc import Sequence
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

_STEPS, _BATCH, _CROP = 2500, 8, 96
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

    def batch(rng: np.random.Generator) -> Batch:
        parts = []
        for index in rng.integers(len(images), size=_BATCH):
            flow = warps.random_flow(rng, _CROP, rng.uniform(0, 4), 0.02, rng.uniform(0, 1.5))
            both = warps.pair(images[index], flow, rng, int(rng.choice([1, 2, 6])))
            parts.append(
                [*(texture(each, each > 0) for each in both), *flow.transpose(2, 0, 1), both[0] > 0]
            )
        stacked = np.array(parts, np.float32)
        return stacked[:, :2], stacked[:, 2:4], stacked[:, 4:]

    def loss(flows: torch.Tensor, truth: torch.Tensor, seen: torch.Tensor) -> torch.Tensor:
        errors = (
            ((each - truth).square().sum(1, True) + 1e-3).sqrt() * seen
            for each in flows.split(2, 1)
        )
        return sum(weight * each.mean() for weight, each in zip((1, 0.5, 0.3), errors, strict=True))

    network = LiteFlow()
    run.stage("flow", network, batch, loss, _STEPS, 2e-3)
    recipe: dict[str, str | int | float] = {"network": "LiteFlowNet", "effort": run.config.effort}
    export(
        network, ModelCard("flow", ["reference", "other"], [0, 0], 0, network.stride, recipe), out
    )
    return {"Pictures": len(images)}
