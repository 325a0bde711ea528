"""sonar-auv simulate"""

from pathlib import Path
from typing import Any

import click

from sonar_cli import options
from sonar_cli.outputs import refuse_existing
from sonar_sim.config import SeabedConfig, SonarConfig, VehicleConfig

_TURN_MARGIN = 1.5
"""The turn for home is this much wider than the tightest that the vehicle can fly."""


@click.group("simulate")
def command() -> None:
    """Write simulated sonar data."""


@command.command()
@options.out("The bag folder to make.")
@click.option("--length-m", type=click.FloatRange(20, 1e5), default=300.0, help="Of each leg.")
@click.option("--offset-m", type=click.FloatRange(-500, 500), default=0.0, help="Between the legs.")
@options.settings(SeabedConfig, SonarConfig, VehicleConfig)
def survey(out: Path, length_m: float, offset_m: float, **values: Any) -> None:
    """A bag of a side-scan run out and back."""
    import math

    import numpy as np

    from sonar_core.dubins import Dubins
    from sonar_core.pose import Pose
    from sonar_core.writers.bag import write_bag
    from sonar_sim.seabed import Seabed
    from sonar_sim.survey import Survey

    vehicle = VehicleConfig.pick(values)
    seabed = SeabedConfig.pick(values)
    back = Pose(length_m, offset_m, math.pi)
    turn = Dubins.between(Pose(length_m, 0), back, _TURN_MARGIN * vehicle.turn_radius_m)
    path = np.r_[[(0, 0)], turn.points(1.0), [back[:2], (0, offset_m)]]
    run = Survey(Seabed(seabed), SonarConfig.pick(values), vehicle, seabed.seed)
    write_bag(out, run.fly(path))
    turned_s = max(run.truth, key=lambda each: each.x).time_s - run.truth[0].time_s
    click.echo(f"{out}: turns back at {turned_s:.0f} s")


@command.command()
@options.out("The folder to make.")
@click.option("--count", type=click.IntRange(1, 100), default=3, help="Passes.")
@click.option("--seed", type=click.IntRange(0), default=0, help="Picks the scene.")
def passes(out: Path, count: int, seed: int) -> None:
    """Circular-SAS sub-aperture stacks of one scene, and its true mask."""
    import numpy as np

    from sonar_core.writers.files import atomic, write_png
    from sonar_sim import circular
    from sonar_sim.circular_scenes import random_circles
    from sonar_sim.patch import Label

    refuse_existing(out, "simulated data")
    seabed, circles = random_circles(seed, count, empty=False)
    with atomic(out) as folder:
        label, _ = circular.truth(seabed, circles[0].grid)
        write_png(folder / "truth.png", (label >= Label.VESSEL).astype(np.uint8) * 255)
        for number, circle in enumerate(circles):
            np.savez(
                folder / f"pass_{number}.npz",
                subapertures=np.array(list(circular.subapertures(seabed, circle))),
                aspect_deg=circle.aspect_deg,
                resolution_m=circle.grid.resolution_m,
            )
    click.echo(f"{out}: {count} passes")
