"""sonar-auv demo"""

import importlib.util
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
    "sonar_perception.nodes.csas_passes",
    "sonar_cli.nodes.supervisor",
    "sonar_sim.nodes.path_follower",
    "sonar_sim.nodes.simulator",
    "sonar_cli.nodes.demo_mission",
)
_LIMIT_S = 1200
_WRECK_SCATTER_M = 7.0
"""The seed moves the wreck, so that the mission has to find it."""
_READ_THE_CLOCK = ("teach_repeat", "csas_saliency", "supervisor")
"""The others go by their messages' stamps, and /clock would only slow them."""
_TO_AUTOPILOT = ("-r", "cmd_vel:=autopilot/cmd_vel", "-r", "cmd_depth:=autopilot/depth")


@click.command("demo", short_help="Run the real nodes on a simulated vehicle.")
@click.option("--out", type=options.PATH, default="out/demo", help="The folder for the results.")
@click.option("--seed", type=click.IntRange(0), default=0, help="Picks the seabed and the wreck.")
@click.option("--params", type=options.PATH, help="A ROS parameter file, for the simulator too.")
def command(out: Path, seed: int, params: Path | None) -> None:
    """Run the real nodes on a simulated vehicle: find a wreck, circle it, and home by sonar."""
    from sonar_cli.processes import Nodes

    if not all(importlib.util.find_spec(name) for name in ("rclpy", "sonar_auv")):
        raise InputError("the demo needs ROS 2 and the built package: run `make demo`")
    if params and not params.is_file():
        raise InputError(f"{params}: is not a file")
    own: dict[str, dict] = {
        "simulator": {"seed": seed, "wreck_scatter_m": _WRECK_SCATTER_M},
        "geohazard": {"survey_folder": str(out.resolve() / "surveys")},
        "demo_mission": {"out": str(out.resolve())},
    }
    with Nodes() as nodes:
        for module in NODES:
            name = module.rpartition(".")[2]
            arguments = ["--params-file", str(params)] if params else []
            if name == "simulator":
                arguments += _TO_AUTOPILOT
            settings = own.get(name, {}) | {"use_sim_time": name in _READ_THE_CLOCK}
            nodes.start(module, *arguments, **settings)
        module, status = nodes.wait_for_first(_LIMIT_S)
    if module != NODES[-1] or status:
        sys.exit(f"error: the demo failed: {module} ended with status {status}")
