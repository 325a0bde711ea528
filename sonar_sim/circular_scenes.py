"""Labelled circular-SAS scenes: a target, or none, on difficult seabed."""

from dataclasses import replace

import numpy as np

from sonar_core.aspect import colour_by_aspect
from sonar_core.frame import Frame
from sonar_core.grid import Grid
from sonar_core.pose import Pose
from sonar_sim import circular, objects
from sonar_sim.circular import Circle
from sonar_sim.objects import Thing
from sonar_sim.scenes import log_uniform, scene_seabed
from sonar_sim.seabed import Seabed

_ROCK_CHANCE, _ARC_CHANCE = 0.65, 0.6
_CENTRE_ERROR_WIDTHS, _HEADING_ERROR = 0.08, 0.06
"""Standard deviations, of each pass after the first."""


def random_circles(
    seed: int, count: int, empty: bool, side: int = 256, aspects: int = 100, others: int = 0
) -> tuple[Seabed, list[Circle]]:
    """Passes whose centres and headings differ. Some cover only part of the circle.

    Up to `others` more targets lie round the first.
    """
    rng = np.random.default_rng([seed, 7])
    target = objects.random_target(0, 0, seed)
    width_m = float(np.clip(target.length_m * log_uniform(rng, 1.5, 9), 6, 60))
    cell_m = width_m / side
    room_m = max(width_m - 1.3 * target.length_m, 0) / 2
    x, y = rng.uniform(-1, 1, 2) * min(0.25 * width_m, room_m)
    config = scene_seabed(rng, seed, width_m)
    config = replace(  # Rock and stones of the target's own size are what fools a detector.
        config,
        rock=max(config.rock, rng.uniform(0.1, 0.35) * (rng.random() < _ROCK_CHANCE)),
        boulders_ha=min(1e4 / width_m**2 * log_uniform(rng, 8, 30), 20_000),
    )
    things = [] if empty else _with_others(target._replace(x=x, y=y), others, width_m)
    seabed = Seabed(config, things)
    error_m = _CENTRE_ERROR_WIDTHS * width_m
    circles = []
    for number in range(count):
        centre = Pose(*rng.normal(0, (error_m, error_m, _HEADING_ERROR))) if number else Pose()
        share = log_uniform(rng, 0.15, 0.8) if rng.random() < _ARC_CHANCE else 1.0
        arc_deg = np.arange(round(share * aspects)) * 360 / aspects
        aspect_deg = (rng.uniform(0, 360) + arc_deg) % 360
        radius_m = max(rng.uniform(18, 35), width_m)
        grid = Grid.centred(centre, cell_m, (side, side))
        altitude_m = radius_m * rng.uniform(0.2, 0.45)
        circles.append(Circle(grid, radius_m, altitude_m, aspect_deg, number))
    return seabed, circles


def _with_others(first: Thing, count: int, width_m: float) -> list[Thing]:
    """Of sizes that suit the scene, and clear of each other."""
    rng, things = np.random.default_rng([first.seed, 18]), [first]
    for x, y in rng.uniform(-0.35, 0.35, (12 * count, 2)) * width_m:
        new = objects.random_target(x, y, int(rng.integers(2**31)))
        clear = all(
            np.hypot(x - each.x, y - each.y) > 0.7 * (new.length_m + each.length_m) + width_m / 20
            for each in things
        )
        if clear and len(things) <= count and 2.5 < width_m / new.length_m < 10:
            things.append(new)
    return things


def image(seabed: Seabed, circle: Circle) -> Frame:
    """The pass as its vehicle reports it: with no knowledge of where its centre truly was."""
    grid = Grid.centred(Pose(), circle.grid.resolution_m, circle.grid.shape)
    return colour_by_aspect(circular.subapertures(seabed, circle), circle.aspect_deg, grid)
