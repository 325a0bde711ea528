"""Runs the named benchmarks, or all of them, and saves each one's figures.

NAME.PART runs one of the PARTS of a benchmark that has them.
"""

import importlib
import json
import sys
from collections.abc import Callable, Iterator
from functools import partial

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
ON_REQUEST = ("geohazard_training", "paper_table", "reviews")
"""These only train, which is slow without a GPU."""


def benchmark_named(name: str) -> Callable[[], Iterator[dict]]:
    whole, _, part = name.partition(".")
    if whole not in NAMES + ON_REQUEST:
        sys.exit(f"no benchmark named {whole}; there are {', '.join(NAMES + ON_REQUEST)}")
    module = importlib.import_module(f"benchmark.{whole}")
    if not part:
        return module.run
    parts = getattr(module, "PARTS", ())
    if part not in parts:
        sys.exit(f"{whole} has no part named {part}; it has {', '.join(parts) or 'none'}")
    return partial(module.run, [part])


OUT.mkdir(parents=True, exist_ok=True)
for name in sys.argv[1:] or NAMES:
    rows = []
    for row in benchmark_named(name)():
        print(json.dumps(row), flush=True)
        rows.append(row)
    (OUT / f"{name}.json").write_text(json.dumps(rows, indent=1))
