"""Where benchmarks read real data and write results."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
DATA = Path(os.environ.get("SONAR_AUV_DATA", ROOT.parent / "shared" / "data"))
OUT = ROOT / "out" / "benchmark"


def data(name: str) -> Path:
    if not (DATA / name).exists():
        raise SystemExit(f"{DATA / name} is missing: set SONAR_AUV_DATA to the real data's folder")
    return DATA / name
