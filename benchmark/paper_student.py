"""The paper's student, trained on the kind of simulation that the shipped model is."""

from pathlib import Path

import numpy as np

from benchmark.common import data
from sonar_core.filters import blur
from sonar_core.inference import ModelCard
from sonar_sim import backgrounds
from sonar_train.config import TrainingConfig
from sonar_train.export import export
from sonar_train.geohazard import simulated
from sonar_train.loop import Batch, segmentation_loss
from sonar_train.networks.fast_unet import Committee
from sonar_train.networks.paper_unet import PaperStudent
from sonar_train.run import Run


def train(model: Path, scenes: int = 1200, steps: int = 3000) -> Path:
    examples = [simulated.example(seed) for seed in range(scenes)]
    real = backgrounds.load(data("scenes").parent)

    def batch(rng: np.random.Generator) -> Batch:
        inputs, hazard, _, weight = simulated.batch(examples, real, 4, rng)
        return np.array([[blur(each[0], 1.0)] for each in inputs]), hazard, weight

    run, student = Run(model, TrainingConfig(), (scenes, steps)), PaperStudent(1)
    run.stage("student", student, batch, segmentation_loss, steps, 1e-3, muon=True)
    card = ModelCard("geohazard", ["blurred_intensity"], [0.02, 0.4], 0.5, student.stride, {})
    export(Committee([student]), card, model)
    run.finish()
    return model
