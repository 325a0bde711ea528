"""The paper's student beside the shipped model: trained on the same simulation, and timed."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from benchmark.common import DATA, data
from benchmark.geohazard_cases import found_in
from benchmark.timing import row, seconds
from sonar_core.config import FrameConfig
from sonar_core.inference import ModelCard
from sonar_core.readers import open_source
from sonar_perception.geohazard import channels
from sonar_perception.geohazard.config import GeohazardConfig
from sonar_perception.geohazard.detector import Detector
from sonar_train.config import TrainingConfig
from sonar_train.export import export
from sonar_train.geohazard import shipped
from sonar_train.geohazard.simulated import Scenes, Views
from sonar_train.loop import Batch, segmentation_loss
from sonar_train.networks.fast_unet import Committee
from sonar_train.networks.paper_unet import PaperStudent
from sonar_train.run import Run

_CARD = ModelCard(
    "geohazard", ["blurred_intensity"], shipped.RESOLUTIONS_M, 0.5, PaperStudent.stride, {}
)
STEPS, _PICTURES = 5000, 32


def _blurred_intensity(views: Views) -> torch.Tensor:
    """As the channel of that name, with the mean and deviation standing in for percentiles."""
    level, valid = views.amplitude.clamp_min(channels.DARKEST).log(), views.valid
    count = valid.sum((1, 2), keepdim=True).clamp_min(1)
    level = (level - (level * valid).sum((1, 2), keepdim=True) / count) * valid
    spread = 2 * (level.square().sum((1, 2), keepdim=True) / count).sqrt().clamp_min(0.015)
    taps = (-torch.arange(-3.0, 4, device=level.device).square() / 2).softmax(0)
    level = (level / spread).clamp(-channels.LIMIT, channels.LIMIT)[:, None]
    return functional.conv2d(level, taps.outer(taps)[None, None], padding=3) * valid[:, None]


def train(model: Path, scenes: Scenes | None = None, steps: int = STEPS) -> Path:
    scenes = scenes or shipped.simulate(range(shipped.SCENES), DATA)

    def batch(_: np.random.Generator) -> Batch:
        views = scenes.views(_PICTURES)
        return _blurred_intensity(views), views.hazard[:, None], views.weight[:, None]

    run, student = Run(model, TrainingConfig(), steps), PaperStudent(1)
    run.stage("student", student, batch, segmentation_loss, steps, 2e-3, muon=True, replay=True)
    export(Committee([student]), _CARD, model)
    run.finish()
    return model


def speed() -> dict:
    """From the same real frames to measured records, both in ONNX Runtime on one thread.

    The student's weights do not change what it costs, so they are untrained. It then marks
    nothing, which spares it the measuring.
    """
    source = open_source(data("xtf/scotsman-iver2.xtf"), FrameConfig())
    frames = list(source.stretches())
    with tempfile.TemporaryDirectory() as folder:
        export(Committee([PaperStudent(1)]), _CARD, path := Path(folder) / "student.onnx")
        peer = Detector(GeohazardConfig(str(path), threshold=0.999, no_targets=True))
    ours = Detector(GeohazardConfig(no_targets=True))

    tries = [
        [seconds(partial(found_in, frames, each), 1) for each in (ours, peer)] for _ in range(5)
    ]
    return row("geohazard_vs_paper_student", "real", *np.min(tries, axis=0).tolist())
