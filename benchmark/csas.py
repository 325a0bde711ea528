"""Circular SAS: alignment beside DIS, and MB-CEDN beside the classical detectors."""

import tempfile
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from benchmark import alignment, real_targets, targets
from sonar_perception.csas.alignment import Aligner
from sonar_perception.csas.config import AlignmentConfig
from sonar_perception.csas.saliency import Saliency
from sonar_sim.circular_scenes import image, random_circles
from sonar_train import flow
from sonar_train.config import TrainingConfig
from sonar_train.run import Run

FIRST_SEED = 6_000_000


def aligners(folder: Path, effort: float = 1) -> Iterator[dict]:
    """The flow network is trained here, on other simulated passes."""
    scenes = (random_circles(seed, 1, False, 192, 16) for seed in range(80))
    pictures = [image(seabed, circle._replace(looks=50)).amplitude for seabed, (circle,) in scenes]
    flow.train(pictures, Run(model := folder / "flow.onnx", TrainingConfig(effort), ""), model)
    configs = {
        "correlation": AlignmentConfig(),
        "LiteFlowNet": AlignmentConfig(str(model), flow_alone=True),
        "LiteFlowNet, then correlation": AlignmentConfig(str(model)),
    }
    yield from alignment.measure(
        alignment.pairs(FIRST_SEED, 24),
        {name: Aligner(each).align for name, each in configs.items()},
    )


def run() -> Iterator[dict]:
    cases = [targets.case(FIRST_SEED + each) for each in range(60)]
    with tempfile.TemporaryDirectory() as folder:
        yield from aligners(Path(folder))
    for row in chain(targets.classical(cases), targets.network(cases)):
        yield {"case": "saliency", "data": "simulated", **row}
    yield from real_targets.shipped(Saliency())
    yield from real_targets.river()
