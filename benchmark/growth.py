"""Time and memory of each command and node, on usual inputs and on far larger ones."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import psutil
from PIL import Image

from benchmark import endless, large_review, long_route
from benchmark.common import large_passes
from benchmark.xtf_writer import write_xtf
from sonar_core.ping import Ping
from sonar_core.writers.files import write_png

_RANGE_M = 50
_SHORT_EFFORT = 0.01
_KIBIBYTES_A_MEGABYTE = 977
_DENSE_SAMPLES = 8000
_DENSE_BYTES_A_M = 324_000
"""Of an XTF with that many samples a side, and ten pings a metre."""
_STARTS = 3
"""Of each node. Some starts wait for DDS's next announcement."""
_IDLE_S = 5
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
        "megabytes": round(kilobytes / _KIBIBYTES_A_MEGABYTE),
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
            xtf, bag = Path(own, "line.xtf"), Path(own, "bag")
            length_m = size_gb * 1e9 / _DENSE_BYTES_A_M
            readings = endless.run(
                0, length_m, range_m=_RANGE_M, samples=_DENSE_SAMPLES, ping_hz=15
            )
            write_xtf(xtf, readings)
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


def stacks(folder: Path) -> Iterator[dict]:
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


def start_up(_: Path) -> Iterator[dict]:
    yield command("help", "--help")


def nodes(_: Path) -> Iterator[dict]:
    """Those of the vehicle: how soon each is active, and what it then uses with no input."""
    from benchmark.graph import Graph
    from sonar_cli.demo import NODES

    for module in NODES:
        if module.startswith(("sonar_sim", "sonar_cli")):
            continue
        name = module.rpartition(".")[2]
        ready_s = []
        for start in range(1, _STARTS + 1):
            with Graph() as graph:
                began_s = time.monotonic()
                process = psutil.Process(graph.start(module).pid)
                graph.until_active(name)
                ready_s.append(round(time.monotonic() - began_s, 2))
                if start == _STARTS:
                    yield {"case": "idle", "node": name, "ready_s": ready_s} | _idle(process)


def _idle(process: psutil.Process) -> dict:
    start_cpu_s = sum(process.cpu_times()[:2])
    time.sleep(1)
    process.cpu_percent()
    time.sleep(_IDLE_S)
    return {
        "start_cpu_s": round(start_cpu_s, 2),
        "percent_of_a_core": process.cpu_percent(),
        "megabytes": round(process.memory_info().rss / 1e6),
    }


PARTS = {
    "start_up": start_up,
    "side_scan": side_scan,
    "gigabytes": gigabytes,
    "circular": circular,
    "stacks": stacks,
    "largest_picture": largest_picture,
    "learning": learning,
    "review": large_review.measure,
    "route": long_route.measure,
    "nodes": nodes,
}


def run(parts: Iterable[str] = PARTS) -> Iterator[dict]:
    for name in parts:
        with tempfile.TemporaryDirectory() as folder:
            yield from ({"data": "simulated"} | row for row in PARTS[name](Path(folder)))
