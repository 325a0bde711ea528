"""Labelled circular-SAS scenes: a target, or none, on difficult seabed."""

import numpy as np

from sonar_core.aspect import colour_by_aspect
from sonar_core.frame import Frame
from sonar_core.grid import Grid
from sonar_core.pose import Pose
from sonar_sim import circular, objects
from sonar_sim.circular import Circle
from sonar_sim.config import SeabedConfig
from sonar_sim.scenes import log_uniform
from sonar_sim.seabed import Seabed


def random_circles(
    seed: int, count: int, empty: bool, side: int = 256, aspects: int = 100
) -> tuple[Seabed, list[Circle]]:
    """Passes whose centres and headings differ. Some cover only part of the circle."""
    rng = np.random.default_rng([seed, 7])
    target = objects.random_target(0, 0, seed)
    width_m = float(np.clip(target.length_m * log_uniform(rng, 1.5, 9), 6, 60))
    cell_m = width_m / side
    x, y = rng.uniform(-1, 1, 2) * min(0.25 * width_m, max(width_m - 1.3 * target.length_m, 0) / 2)
    config = random_seabed(rng, seed, width_m)
    seabed = Seabed(config, [] if empty else [target._replace(x=x, y=y)])
    circles = []
    for number in range(count):
        centre = Pose(*rng.normal(0, (0.08 * width_m, 0.08 * width_m, 0.06))) if number else Pose()
        share = rng.uniform(0.25, 0.8) if rng.random() < 0.4 else 1.0
        aspect_deg = (rng.uniform(0, 360) + np.arange(round(share * aspects)) * 360 / aspects) % 360
        radius_m = max(rng.uniform(18, 35), width_m)
        grid = Grid.centred(centre, cell_m, (side, side))
        circles.append(
            Circle(grid, radius_m, radius_m * rng.uniform(0.2, 0.45), aspect_deg, number)
        )
    return seabed, circles


def image(seabed: Seabed, circle: Circle) -> Frame:
    """The pass as its vehicle reports it: with no knowledge of where its centre truly was."""
    grid = Grid.centred(Pose(), circle.grid.resolution_m, circle.grid.shape)
    return colour_by_aspect(circular.subapertures(seabed, circle), circle.aspect_deg, grid)


def random_seabed(rng: np.random.Generator, seed: int, width_m: float) -> SeabedConfig:
    a_scene = 1e4 / width_m**2
    return SeabedConfig(
        seed=seed,
        mud=rng.choice([0, 0.4, 1], p=[0.6, 0.25, 0.15]),
        ripples=rng.choice([0, 0.5, 1], p=[0.35, 0.35, 0.3]),
        ripple_length_m=float(np.clip(width_m / log_uniform(rng, 7, 60), 0.15, 3.5)),
        rock=rng.uniform(0.08, 0.35) * (rng.random() < 0.35),
        rubble=rng.uniform(0.1, 0.3) * (rng.random() < 0.1),
        rock_scale_m=float(np.clip(width_m / log_uniform(rng, 15, 50), 0.25, 3)),
        roughness=log_uniform(rng, 0.4, 2),
        mottling=log_uniform(rng, 0.3, 1.6),
        boulders_ha=a_scene * log_uniform(rng, 1, 20) * (rng.random() < 0.6),
        boulder_size_m=float(np.clip(width_m / log_uniform(rng, 15, 50), 0.2, 1.5)),
        trawls_ha=log_uniform(rng, 2, 30) * (rng.random() < 0.3),
        scours_ha=min(a_scene * rng.uniform(0, 5) * (rng.random() < 0.3), 5000),
        scour_size_m=float(np.clip(width_m / log_uniform(rng, 8, 40), 0.1, 8)),
        targets_ha=0.0,
    )
