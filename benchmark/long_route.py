"""Localizing on 1 km and on 50 km, at the real survey's swath, each in a process of its own."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmark import endless
from sonar_core.config import FrameConfig
from sonar_core.frame import Frame
from sonar_core.sidescan.builder import FrameBuilder
from sonar_nav_tr.localizer import Localizer, State
from sonar_nav_tr.route import Route


def _frames(from_m: float, to_m: float, start_s: float) -> Iterator[Frame]:
    readings = endless.run(from_m, to_m, start_s, 168, 650, speed_m_s=2)
    return FrameBuilder(FrameConfig()).frames(readings)


def measure(folder: Path) -> Iterator[dict]:
    for length_km in (1, 50):
        with Route.create(path := folder / f"{length_km}.route") as route:
            for frame in _frames(0, 1000 * length_km, 100):
                route.add(frame)
        figures = subprocess.check_output([sys.executable, "-m", "benchmark.long_route", path])
        size = {"megabytes_a_km": round(path.stat().st_size / 1e6 / length_km, 2)}
        yield {"case": f"a route of {length_km} km", **size, **json.loads(figures)}


def _localize(path: Path) -> dict:
    """Back along the middle of the route, and then over seabed that is not on it."""
    start = time.monotonic()
    localizer = Localizer(Route.open(path))
    localizer.index.build()
    ready_s, middle_m = time.monotonic() - start, localizer.route.along_m[-1] / 2
    times_s: dict[bool, list[float]] = {True: [], False: []}
    for frame in (*_frames(middle_m + 200, middle_m - 200, 200), *_frames(-1000, -1200, 900)):
        was, start = localizer.state, time.monotonic()
        times_s[localizer.update(frame).state == was == State.TRACKING].append(
            time.monotonic() - start
        )
    status = dict(line.split(":") for line in Path("/proc/self/status").read_text().splitlines())
    return {
        "open_and_index_s": round(ready_s, 1),
        "frames_tracking": len(times_s[True]),
        "tracking_ms": round(1000 * float(np.median(times_s[True])), 1),
        "first_search_s": round(times_s[False][0], 2),
        "longest_search_s": round(max(times_s[False]), 2),
        "megabytes": round(int(status["VmHWM"].split()[0]) / 977),
    }


if __name__ == "__main__":
    import cv2

    cv2.setNumThreads(1)
    print(json.dumps(_localize(Path(sys.argv[1]))))
