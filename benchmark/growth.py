"""Time and memory of each command and node, on usual inputs and on far larger ones."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import psutil
from PIL import Image

from benchmark import endless, large_review, long_route
from benchmark.common import large_passes
from benchmark.xtf_writer import write_xtf
from sonar_core.ping import Ping
from sonar_core.writers.files import write_png

_RANGE_M, _SHORT_EFFORT = 50, 0.01
_WATCH = (
    "import resource, subprocess, sys;"
    "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
    "used = resource.getrusage(resource.RUSAGE_CHILDREN);"
    "print(used.ru_maxrss, used.ru_utime + used.ru_stime)"
)
"""A child starts with its parent's peak memory, so a small process goes between."""


def command(case: str, *arguments: object) -> dict:
    line = [sys.executable, "-c", _WATCH, sys.executable, "-m", "sonar_cli", *map(str, arguments)]
    start = time.monotonic()
    kilobytes, cpu_s = map(float, subprocess.check_output(line).split())
    return {
        "case": case,
        "command": arguments[0],
        "seconds": round(time.monotonic() - start, 2),
        "cpu_seconds": round(cpu_s, 2),
        "megabytes": round(kilobytes / 977),
    }


def side_scan(folder: Path) -> Iterator[dict]:
    for length_m in (300, 3000):
        case, own = f"{length_m} m of a 100 m swath at 5 cm", folder / str(length_m)
        own.mkdir()
        readings = list(endless.run(0, length_m, range_m=_RANGE_M, samples=1000, ping_hz=10))
        write_xtf(xtf := own / "line.xtf", readings)
        starboard = [each.samples[150:] for each in readings if isinstance(each, Ping)][1::2]
        Image.fromarray(np.array(starboard)).save(own / "line.tif")
        yield command(case, "info", xtf)
        yield command(case, "convert", xtf, "--out", own / "bag")
        yield command(case, "teach", own / "bag", "--out", own / "route")
        yield command(case, "localize", own / "route", xtf, "--out", own / "back")
        survey = command(case, "geohazards", xtf, "--out", own / "hazards", "--workers", 1)
        area_km2 = length_m * 2 * _RANGE_M / 1e6
        yield survey | {"km2_a_core_hour": round(area_km2 * 3600 / survey["cpu_seconds"], 1)}
        yield command(
            f"{len(starboard)} x 850 pixels",
            "geohazards",
            own / "line.tif",
            "--resolution",
            0.05,
            "--out",
            own / "image",
        )
        yield command(
            f"{length_m // 3} m out and back",
            "simulate",
            "survey",
            "--length-m",
            length_m / 3,
            "--out",
            own / "simulated",
        )


def gigabytes(folder: Path) -> Iterator[dict]:
    for size_gb in (0.2, 2):
        with tempfile.TemporaryDirectory(dir=folder) as own:
            xtf, bag, length_m = (
                Path(own, "line.xtf"),
                Path(own, "bag"),
                size_gb * 1e9 / 32_400 * 0.1,
            )
            write_xtf(xtf, endless.run(0, length_m, range_m=50, samples=8000, ping_hz=15))
            yield command(f"{size_gb} GB XTF", "geohazards", xtf, "--out", Path(own, "hazards"))
            yield command(f"{size_gb} GB XTF", "convert", xtf, "--out", bag)
            yield command(f"{size_gb} GB bag", "teach", bag, "--out", Path(own, "route"))


def circular(folder: Path) -> Iterator[dict]:
    for side in (632, 2000, 4000):
        paths = [folder / f"pass_{number}.png" for number in range(3)]
        for path, frame in zip(paths, large_passes(3, side), strict=True):
            Image.fromarray(frame.layers["colour"]).save(path, compress_level=1)
        yield command(
            f"three colour passes, {side} a side",
            "csas",
            *paths,
            "--resolution",
            0.01,
            "--out",
            folder / f"csas {side}",
        )
    paths = [folder / f"pass_{number}.npz" for number in range(3)]
    for path, frame in zip(paths, large_passes(3), strict=True):
        stack = np.broadcast_to(frame.amplitude, (100, 2000, 2000))
        np.savez(path, subapertures=stack, aspect_deg=np.arange(100) * 3.6, resolution_m=0.01)
    yield command(
        "three stacks of 100, 2000 a side: 4.8 GB", "csas", *paths, "--out", folder / "stacks"
    )


def largest_picture(folder: Path) -> Iterator[dict]:
    speckle = np.random.default_rng(0).rayleigh(40, (1300, 1300)).clip(1, 255).astype("u1")
    Image.fromarray(np.tile(speckle, (10, 10))).save(path := folder / "a.png", compress_level=0)
    yield command("169 megapixels", "csas", path, "--resolution", 0.02, "--out", folder / "out")


def learning(folder: Path) -> Iterator[dict]:
    """Training is cut short, so this shows what reading the data and writing the report cost."""
    rng, mask = np.random.default_rng(0), np.pad(np.ones((60, 60), bool), 226)
    for count in (10, 100):
        case, own = f"{count} pictures of 512 x 512", folder / str(count)
        for number in range(count):
            write_png(own / f"masks/{number}.png", mask.astype("u1"))
            grey = rng.rayleigh(30 + 50 * mask).clip(1, 255).astype("u1")
            write_png(own / f"images/{number}.png", grey)
        for task in ("geohazard", "saliency"):
            data, model = (own, "--resolution", 0.1), own / f"{task}.onnx"
            trained = command(case, "train", task, *data, "--effort", _SHORT_EFFORT, "--out", model)
            yield trained | {"task": task}
            yield command(case, "evaluate", task, *data) | {"task": task}


def nodes(folder: Path) -> Iterator[dict]:
    from lifecycle_msgs.msg import State
    from lifecycle_msgs.srv import GetState

    from benchmark.graph import Graph
    from sonar_cli.demo import NODES

    os.environ["HOME"] = str(folder)
    for module in NODES[:5]:
        with Graph() as graph:
            name, start = module.rpartition(".")[2], time.monotonic()
            process = psutil.Process(graph.start(module).pid)
            while (
                graph.call(GetState, f"{name}/get_state").current_state.id
                != State.PRIMARY_STATE_ACTIVE
            ):
                pass
            ready_s = time.monotonic() - start
            graph.spin(1)
            process.cpu_percent()
            graph.spin(5)
            yield {
                "case": "idle",
                "node": name,
                "ready_s": round(ready_s, 2),
                "percent_of_a_core": process.cpu_percent(),
                "megabytes": round(process.memory_info().rss / 1e6),
            }


def run() -> Iterator[dict]:
    yield command("help", "--help")
    commands = side_scan, gigabytes, circular, largest_picture, learning
    for part in (*commands, large_review.measure, long_route.measure, nodes):
        with tempfile.TemporaryDirectory() as folder:
            yield from ({"data": "simulated"} | row for row in part(Path(folder)))
