"""sonar-auv demo"""

import importlib.util
import os
import sys
from pathlib import Path

import click

from sonar_cli import options
from sonar_core.errors import InputError

NODES = (
    "sonar_core.nodes.frame_builder",
    "sonar_perception.nodes.geohazard",
    "sonar_perception.nodes.csas_alignment",
    "sonar_perception.nodes.csas_saliency",
    "sonar_nav_tr.nodes.teach_repeat",
    "sonar_sim.nodes.path_follower",
    "sonar_sim.nodes.simulator",
    "sonar_cli.nodes.demo_mission",
)
_LIMIT_S = 600


@click.command("demo")
@click.option("--out", type=options.PATH, default="out/demo", help="The folder for report.html.")
@click.option("--seed", type=click.IntRange(0), default=0, help="Picks the seabed.")
def command(out: Path, seed: int) -> None:
    """Run the real nodes on a simulated vehicle: out, round a target, and home by sonar."""
    from sonar_cli.processes import Nodes

    if not all(importlib.util.find_spec(name) for name in ("rclpy", "sonar_auv")):
        raise InputError("the demo needs ROS 2 and the built package: run `make demo`")
    own: dict[str, dict] = {
        "simulator": {"seed": seed},
        "demo_mission": {"out": str(out.resolve())},
    }
    # A domain of its own, on loopback: the simulator must never talk to a real vehicle.
    with Nodes(domain=20 + os.getpid() % 80) as nodes:
        for module in NODES:
            nodes.start(module, use_sim_time=True, **own.get(module.rpartition(".")[2], {}))
        module, status = nodes.wait_for_first(_LIMIT_S)
    if module != NODES[-1] or status:
        sys.exit(f"error: the demo failed: {module} ended with status {status}")
