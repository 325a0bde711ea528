"""The target network to a model file."""

from collections.abc import Sequence
from pathlib import Path

import torch

from sonar_core.inference import ModelCard
from sonar_perception.targets.finder import CALIBRATION, CIRCULAR_CALIBRATION, TASK
from sonar_perception.targets.search import CELLS_M
from sonar_perception.targets.view import CHANNELS
from sonar_train.export import export
from sonar_train.targets.network import TargetNetwork

Recipe = dict[str, str | int | float]
THRESHOLD = 0.4
"""Below even odds, since a missed wreck costs more than a false one."""
UNCALIBRATED: Recipe = dict(zip(CALIBRATION + CIRCULAR_CALIBRATION, (1.0, 0.0) * 2, strict=True))


def export_targets(
    network: TargetNetwork, recipe: Recipe, path: Path, examples: Sequence[torch.Tensor] = ()
) -> None:
    recipe = {"network": "MB-CEDN on ResNet-18, with boxes"} | UNCALIBRATED | recipe
    card = ModelCard(TASK, CHANNELS, [CELLS_M[0], CELLS_M[-1]], THRESHOLD, network.stride, recipe)
    export(network, card, path, examples)
