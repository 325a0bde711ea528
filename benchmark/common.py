"""Where benchmarks read real data and write results."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np

from sonar_core.filters import resize
from sonar_core.frame import Frame
from sonar_nav_tr.route import Route
from sonar_sim import circular_scenes

ROOT = Path(__file__).resolve().parents[1]
DATA = Path(os.environ.get("SONAR_AUV_DATA", ROOT.parent / "shared" / "data"))
OUT = ROOT / "out" / "benchmark"


def data(name: str) -> Path:
    if not (DATA / name).exists():
        raise SystemExit(f"{DATA / name} is missing: set SONAR_AUV_DATA to the real data's folder")
    return DATA / name


def train_matcher(route: Route) -> Path:
    """The paper's matcher for a route, beside it."""
    from sonar_train import matcher
    from sonar_train.config import TrainingConfig
    from sonar_train.run import Run

    path = route.path.with_suffix(".onnx")
    matcher.train(route, Run(path, TrainingConfig(), ""), path)
    return path


def large_passes(count: int, side: int = 2000) -> list[Frame]:
    """Simulated passes of one scene, enlarged and given speckle at their new size."""
    seabed, circles = circular_scenes.random_circles(8_000_001, count, False, 400, 24)
    passes, rng = [], np.random.default_rng(0)
    for circle in circles:
        small = circular_scenes.image(seabed, circle._replace(looks=4))
        frame = small.resampled(small.grid.resolution_m * 400 / side)
        grain = 1 + 0.1 * rng.standard_normal(frame.grid.shape, np.float32).clip(-3, 3)
        colour = resize(small.layers["colour"], frame.grid.shape) * grain[..., None]
        layers = small.layers | {"colour": colour.clip(0, 255).astype("u1")}
        passes.append(replace(frame, amplitude=frame.amplitude * grain, layers=layers))
    return passes
