"""Small side-scan scenes round one object: a target, or a boulder that passes for one."""

from dataclasses import replace

import numpy as np

from sonar_core.grid import Grid
from sonar_core.pose import Pose
from sonar_sim import covers, objects
from sonar_sim.objects import Thing
from sonar_sim.patch import Label
from sonar_sim.scenes import Scene, log_uniform, render, scene_seabed
from sonar_sim.seabed import Seabed

_WRECK_SHARE, _AIRCRAFT_SHARE = 0.45, 0.12
"""A survey's contacts are mostly wrecks. The rest are of any class."""
_WRECK_LENGTHS_M = (8.0, 120.0)
_COVER_CHANCE = 0.06


def target_scene(seed: int, side: int) -> Scene:
    rng = np.random.default_rng([seed, 8])
    target, kind = objects.random_target(0, 0, seed), rng.random()
    if kind < _WRECK_SHARE:
        length_m = log_uniform(rng, *_WRECK_LENGTHS_M)
        target = target._replace(label=Label.VESSEL, length_m=length_m, is_broken=True)
    elif kind < _WRECK_SHARE + _AIRCRAFT_SHARE:
        length_m = rng.uniform(*objects.LENGTHS_M[Label.AIRCRAFT])
        target = target._replace(label=Label.AIRCRAFT, length_m=length_m)
    return _round(target, side, rng)


def boulder_scene(seed: int, side: int) -> Scene:
    """The boulder is as large in the picture as a target would be."""
    rng = np.random.default_rng([seed, 22])
    return _round(objects.random_boulder(0, 0, 2.0, seed), side, rng)


def _round(thing: Thing, side: int, rng: np.random.Generator) -> Scene:
    """The thing spans from a seventh of the picture to most of it."""
    width_m = max(thing.length_m * log_uniform(rng, 1.2, 7), 4.0)
    config = scene_seabed(rng, thing.seed, width_m)
    if rng.random() < 0.3:
        config = replace(config, mud=1, ripples=0, rock=0, rubble=0)
    altitude_m = max(rng.uniform(3, 20), 0.1 * width_m, 0.35 * thing.length_m)
    grid = Grid(Pose(0, -altitude_m * log_uniform(rng, 0.5, 7)), width_m / side, (side, side))
    room = max(0.45 - 0.55 * thing.length_m / width_m, 0.02)
    x, y = grid.to_world(side * (0.5 + rng.uniform(-room, room, 2)))
    chosen = [e for e in covers.SEDIMENTS + covers.ROCKS if rng.random() < _COVER_CHANCE]
    seabed = Seabed(config, [thing._replace(x=x, y=y)], covers=chosen)
    return render(seabed, grid, altitude_m, rng.uniform(1, 2))
