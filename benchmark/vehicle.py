"""Whole missions on the real nodes, over DDS, and a replay's contacts against those ashore."""

import csv
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import yaml
from ament_index_python import get_packages_with_prefixes

from benchmark.common import DATA, ROOT
from benchmark.graph import Graph
from sonar_auv.msg import Contact, DetectionArray
from sonar_auv.srv import FlushContacts
from sonar_cli.processes import isolation
from sonar_core.readers import open_source

DEMO_SEEDS = range(101, 111)
CURRENTS_M_S = {201: (0.6, 0.0), 202: (0.0, 0.6), 203: (-0.6, 0.0), 204: (0.0, -0.6)}
"""East and north, by seed."""
_CONTROLLER_HZ = 25.0
"""Nav2 keeps wall time. The simulator waits for each command, and so takes them at 5 Hz."""
_SAME_M = 0.01
_REAL_LINE = "xtf/scotsman-iver2.xtf"


def run() -> Iterator[dict]:
    yield from replays()
    yield from map(demo, DEMO_SEEDS)
    if shutil.which("ros2") and "nav2_controller" in get_packages_with_prefixes():
        yield from map(with_nav2, CURRENTS_M_S)
    else:
        yield {"case": "Nav2", "skipped": "needs `ros2 launch` and nav2_controller"}


def demo(seed: int) -> dict:
    with tempfile.TemporaryDirectory() as folder:
        _command("demo", "--seed", seed, "--out", folder, check=False)
        return {"case": "demo", "data": "simulated", "seed": seed} | _summary(Path(folder))


def with_nav2(seed: int) -> dict:
    """The demo under a namespace, 300 m deep and rolling, with passes from the side-scan."""
    east, north = CURRENTS_M_S[seed]
    sea = {"current_x_m_s": east, "current_y_m_s": north, "depth_m": 300.0, "wave_deg": 4.0}
    nav2 = yaml.safe_load((ROOT / "config" / "nav2.yaml").read_text())
    nav2["**/controller_server"]["ros__parameters"]["controller_frequency"] = _CONTROLLER_HZ
    files = {
        "params": {"/**/simulator": {"ros__parameters": sea | {"sas": False}}},
        "nav2_params": nav2,
    }
    with tempfile.TemporaryDirectory() as folder:
        arguments = ["nav2:=true", "namespace:=auv", f"seed:={seed}", f"out:={folder}"]
        for name, settings in files.items():
            (path := Path(folder, f"{name}.yaml")).write_text(yaml.safe_dump(settings))
            arguments.append(f"{name}:={path}")
        own = isolation() | {"HOME": folder}
        command = ["ros2", "launch", "sonar_auv", "demo.launch.xml", *arguments]
        subprocess.run(command, env=os.environ | own, stdout=sys.stderr, check=False)
        return {"case": "Nav2", "data": "simulated", "seed": seed} | sea | _summary(Path(folder))


def replays() -> Iterator[dict]:
    makers = {"simulated": ("simulate", "survey", "--seed", 301)}
    if (DATA / _REAL_LINE).exists():
        makers["real"] = "convert", DATA / _REAL_LINE
    for data, maker in makers.items():
        with tempfile.TemporaryDirectory() as folder, Graph() as graph:
            _command(*maker, "--out", bag := Path(folder, "bag"))
            _command("geohazards", bag, "--out", ashore := Path(folder, "ashore"))
            yield {"case": "replay", "data": data} | compared(replayed(graph, bag), ashore)


def replayed(graph: Graph, bag: Path) -> list[Contact]:
    """The contact map at the end of a bag."""
    answers = graph.listen(DetectionArray, "geohazards/detections")
    graph.start("sonar_core.nodes.frame_builder", lossless=True, use_sim_time=True)
    graph.start("sonar_perception.nodes.geohazard", lossless=True, use_sim_time=True)
    graph.status("geohazard")
    graph.start("sonar_core.nodes.bag_player", bag=str(bag), rate=15)
    frames = sum(1 for _ in open_source(bag).frames())
    graph.until(lambda: len(answers) >= frames, 60 + 5 * frames)
    return graph.call(FlushContacts, "geohazards/flush").contacts.contacts


def compared(contacts: list[Contact], ashore: Path) -> dict:
    """A contact is the same if its label, sightings, place, length and sigma are."""
    with (ashore / "detections.csv").open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    same = sum(any(_is_same(each, row) for row in rows) for each in contacts)
    merged = sum(len(each.sightings) > 1 for each in contacts)
    return {"on_the_vehicle": len(contacts), "ashore": len(rows), "same": same, "merged": merged}


def _is_same(contact: Contact, row: dict[str, str]) -> bool:
    found, at = contact.detection, contact.detection.pose.position
    if (found.label, len(contact.sightings)) != (row["label"], int(row["sightings"])):
        return False
    ashore = [float(row[name]) for name in ("x", "y", "length_m", "sigma_m")]
    return np.allclose([at.x, at.y, found.length_m, contact.sigma_m], ashore, 0, _SAME_M)


def _command(*arguments: object, check: bool = True) -> None:
    command = [sys.executable, "-m", "sonar_cli", *map(str, arguments)]
    subprocess.run(command, stdout=sys.stderr, check=check)


def _summary(folder: Path) -> dict:
    path = folder / "summary.json"
    return json.loads(path.read_text()) if path.exists() else {"outcome": "the demo failed"}
