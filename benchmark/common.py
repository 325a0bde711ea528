"""Where benchmarks read real data and write results."""

import os
from pathlib import Path

from sonar_nav_tr.route import Route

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
