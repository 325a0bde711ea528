"""How much faster than the sonar the vehicle's three side-scan nodes run, on one core."""

import tempfile
from pathlib import Path

import numpy as np
import psutil

from benchmark import route
from benchmark.graph import Graph
from benchmark.rig import Rig, encoded
from benchmark.timing import row
from sonar_auv.msg import ContactArray
from sonar_auv.srv import FlushContacts
from sonar_core.config import FrameConfig
from sonar_core.ping import Reading
from sonar_core.ros.node import LATCHED
from sonar_core.sidescan.builder import FrameBuilder
from sonar_sim.config import SeabedConfig, SonarConfig, VehicleConfig
from sonar_sim.seabed import Seabed
from sonar_sim.survey import Survey

_CELL_M, _LENGTH_M, _LEAD_S = 0.03, 200, 28


def against_real_time() -> dict:
    """A second run over a taught line, so that teach_repeat is localizing."""
    out, again = two_runs()
    with route.taught(FrameBuilder(FrameConfig(resolution=_CELL_M)).frames(out)) as line:
        return timed(line.path, again)


def two_runs() -> list[list[Reading]]:
    seabed = Seabed(SeabedConfig(seed=11), cached_tiles=1200)
    sonar = SonarConfig(range_m=100.5, step_m=_CELL_M)
    flown = VehicleConfig(speed_m_s=2, altitude_m=10)
    line = np.array([(0, 0), (_LENGTH_M, 0)])
    return [list(Survey(seabed, sonar, flown, seed).fly(line)) for seed in (0, 1)]


def timed(route_path: Path, readings: list[Reading]) -> dict:
    """The nodes' CPU time, from the first ping until the contact map has the last target."""
    frames = sum(1 for _ in FrameBuilder(FrameConfig(resolution=_CELL_M)).frames(readings))
    messages = list(encoded(readings))
    settings = {
        "frame_builder": {"resolution": _CELL_M},
        "teach_repeat": {"route": str(route_path)},
    }
    with tempfile.TemporaryDirectory() as folder, Graph() as graph:
        maps = graph.listen(ContactArray, "geohazards/contacts", LATCHED)
        rig = Rig(graph, Path(folder), **settings)
        before_s = _cpu_s(rig)
        rig.feed(messages, _LEAD_S)
        graph.until(lambda: min(rig.detections, len(rig.states)) >= frames)
        contacts = graph.call(FlushContacts, "geohazards/flush").contacts.contacts
        used_s = {name: round(each - before_s[name], 2) for name, each in _cpu_s(rig).items()}
        dropped = rig.dropped()
    return row(
        "vehicle_vs_real_time",
        "simulated",
        sum(used_s.values()),
        readings[-1].time_s - readings[0].time_s,
        by_node=used_s,
        dropped=dropped,
        tracking=f"{rig.states.count('tracking')} of {len(rig.states)}",
        contacts=len(contacts),
        maps=len(maps),
    )


def _cpu_s(rig: Rig) -> dict[str, float]:
    times = {name: psutil.Process(each.pid).cpu_times() for name, each in rig.processes.items()}
    return {name: each.user + each.system for name, each in times.items()}
