"""Runs the named benchmarks, or all of them, and saves each one's figures."""

import importlib
import json
import sys

from benchmark.common import OUT

NAMES = (
    "simulator",
    "reading",
    "wrecks",
    "route",
    "geohazard",
    "csas",
    "vehicle",
    "speed",
    "growth",
    "soak",
)
ON_REQUEST = ("geohazard_training",)
"""These take hours without a GPU."""

if unknown := set(sys.argv[1:]) - {*NAMES, *ON_REQUEST}:
    sys.exit(f"no benchmark named {', '.join(unknown)}; there are {', '.join(NAMES + ON_REQUEST)}")
OUT.mkdir(parents=True, exist_ok=True)
for name in sys.argv[1:] or NAMES:
    rows = []
    for row in importlib.import_module(f"benchmark.{name}").run():
        print(json.dumps(row), flush=True)
        rows.append(row)
    (OUT / f"{name}.json").write_text(json.dumps(rows, indent=1))
