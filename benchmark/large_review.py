"""The review page and the deliverables, with 20,000 contacts."""

import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmark import endless
from benchmark.browser import CHROMIUM, NO_CHROMIUM, browser, serving
from benchmark.reviews import sonar_auv
from benchmark.xtf_writer import write_xtf
from sonar_core.detection import Detection, Sighting
from sonar_core.pose import Pose
from sonar_perception.geohazard.line_file import write_line
from sonar_perception.survey.store import LINE, Store

CONTACTS, _LENGTH_M, _APART_M, _KEYS = 20_000, 1000, 30, 100
_TIME_A_KEY = """key => new Promise(done => {
  const pane = document.getElementById("contact-pane"), start = performance.now();
  const painted = () => requestAnimationFrame(() => done(performance.now() - start));
  new MutationObserver((_, own) => { own.disconnect(); painted(); })
    .observe(pane, {attributeFilter: ["data-shown"]});
  document.body.dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true}));
})"""


def make(folder: Path) -> Path:
    """Two lines of a 100 m swath at 5 cm, with made-up boulders. Both see most of them."""
    paths, out = [folder / f"{number}.xtf" for number in range(2)], folder / "survey"
    for number, path in enumerate(paths):
        readings = endless.run(0, _LENGTH_M, 100 + 1000 * number, 50, 1000, ping_hz=10)
        write_xtf(path, readings, lambda x, y, n=number: (5e5 + x, 6e6 + y + n * _APART_M))
    sonar_auv("geohazards", *paths, "--crs", "EPSG:32632", "--out", out)
    rng, store = np.random.default_rng(0), Store(out)
    places = rng.uniform((5e5, 6e6 - 45), (5e5 + _LENGTH_M, 6e6 + 45 + _APART_M), (CONTACTS, 2))
    turn = np.linspace(0, 2 * np.pi, 20, endpoint=False)
    circle = 0.3 * np.c_[np.cos(turn), np.sin(turn)]
    boulder = Detection("boulder", Pose(), 0.6, 0.6, 1, circle, 0.3)
    for entry in store.entries:
        line = store.line(entry)
        line.detections = []
        for x, y in places.tolist():
            abeam = line.track[min(np.searchsorted(line.track["x"], x), len(line.track) - 1)]
            if abs(across_m := y - abeam["y"]) < 48:
                side = "port" if across_m > 0 else "starboard"
                seen = Sighting(abeam["time_s"], int(abeam["ping"]), side, abs(across_m))
                found = replace(boulder, score=rng.uniform(0.8, 1), sighting=seen)
                line.detections.append(found.moved(Pose(x, y)))
        write_line(store.file(entry, LINE), line)
    return out


def measure(folder: Path) -> Iterator[dict]:
    out, case = make(folder), {"case": f"{CONTACTS} contacts"}
    start_s = time.monotonic()
    sonar_auv("deliver", out)
    yield case | {"command": "deliver", "seconds": round(time.monotonic() - start_s, 1)}
    yield case | (time_page(out) if CHROMIUM else {"command": "review", "skipped": NO_CHROMIUM})


def time_page(out: Path) -> dict:
    """To the first contact with its pictures, and from a key to the next, at three a second."""
    start_s = time.monotonic()
    with serving(out) as (address, _):
        figures = {"command": "review", "server_ready_s": round(time.monotonic() - start_s, 2)}
        with browser() as window:
            page, start_s = window.new_page(), time.monotonic()
            page.goto(address)
            page.wait_for_selector("[data-shown]")
            figures["page_open_s"] = round(time.monotonic() - start_s, 2)
            for name, zoom in (("whole_map", "f"), ("zoomed_in", "z")):
                page.keyboard.press(zoom)
                times_ms = []
                for key in "ar" * (_KEYS // 2):
                    time.sleep(0.33)
                    times_ms.append(page.evaluate(_TIME_A_KEY, key))
                median, slow = np.percentile(times_ms, (50, 95)).round().tolist()
                figures[f"next_ms_{name}"] = {"median": median, "95%": slow}
    return figures
