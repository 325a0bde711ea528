"""Small labelled side-scan scenes of every kind of seabed, for training and measuring."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from sonar_core.grid import Grid
from sonar_core.pose import Pose
from sonar_sim import covers, objects
from sonar_sim.acoustics import gather, insonify
from sonar_sim.config import SeabedConfig
from sonar_sim.noise import log_uniform
from sonar_sim.objects import Thing
from sonar_sim.patch import Label
from sonar_sim.seabed import Seabed

_COVER_CHANCE = 0.25
_RUBBLE_CHANCE = 0.5
"""That cobbles lie round an outcrop."""
_BARE_FIELD_CHANCE = 0.15
"""That hummocks and pits have no boulder among them, since most have none."""


class Scene(NamedTuple):
    """(rows, columns) arrays in ground range. The sonar is above row 0; a column is a ping."""

    power: np.ndarray
    """Against level sand, before noise and speckle."""
    label: np.ndarray
    """Where each thing appears in the picture, which is nearer than it lies if it is tall."""
    height_m: np.ndarray
    grid: Grid
    """With the sonar's track along y = 0."""
    altitude_m: float
    boulders: list[Thing]


def random_scene(seed: int, side: int = 256, resolution_m: float = 0, bare: bool = False) -> Scene:
    """With `bare`, things lie on featureless sediment, ready to be put on a real background."""
    rng = np.random.default_rng([seed, 3])
    cell_m = resolution_m or log_uniform(rng, 0.02, 0.4)
    config = _random_seabed(rng, seed, cell_m, bare)
    altitude_m = max(rng.uniform(3, 15), 0.2 * side * cell_m)
    near_m = altitude_m * log_uniform(rng, 0.5, 6)
    grid = Grid(Pose(0, -near_m), cell_m, (side, side))
    targets = [
        objects.random_target(x, y, seed)
        for x, y in grid.to_world(rng.uniform(0, side, (int(rng.random() < 0.08), 2)))
    ]
    return render(Seabed(config, targets), grid, altitude_m, rng.uniform(1, 2))


def varied_scene(seed: int, side: int = 256, resolution_m: float = 0, bare: bool = False) -> Scene:
    """As `random_scene`, with gravel, clods, sea grass, banks, and more kinds of rock.

    A third of the scenes have no boulder or rock at all, as most seabed has none.
    """
    rng = np.random.default_rng([seed, 23])
    cell_m = resolution_m or log_uniform(rng, 0.025, 0.4)
    config = _random_seabed(rng, seed, cell_m, bare)
    chosen = [each for each in covers.SEDIMENTS if rng.random() < _COVER_CHANCE and not bare]
    kind = rng.choice(["empty", "boulders", "rock"], p=[0.35, 0.22, 0.43])
    if kind != "rock" or rng.random() < 0.6:
        config = replace(config, rock=0, rubble=0)
    if kind == "rock" and not (config.rock or config.rubble):
        chosen.append(covers.ROCKS[rng.integers(len(covers.ROCKS))])
    thinning = 0 if kind == "empty" else log_uniform(rng, 0.1, 1)
    config = replace(config, boulders_ha=config.boulders_ha * thinning)

    altitude_m = max(log_uniform(rng, 2.5, 20), 0.12 * side * cell_m)
    near_m = max(altitude_m * log_uniform(rng, 0.25, 7), 4 * cell_m)
    grid = Grid(Pose(0, -near_m), cell_m, (side, side))
    things = []
    if kind == "boulders":
        x, y = grid.to_world(rng.uniform(0, side, 2))
        large_m = min(cell_m * log_uniform(rng, 10, 50), 3)
        is_target = rng.random() < 0.3
        things = [
            objects.random_target(x, y, seed)
            if is_target
            else objects.random_boulder(x, y, large_m, seed)
        ]
    scene = render(Seabed(config, things, covers=chosen), grid, altitude_m, rng.uniform(0.8, 2))
    placed = [each for each in things if each.label == Label.BOULDER]
    return scene._replace(boulders=scene.boulders + placed)


def boulder_field(seed: int, side: int = 256) -> Scene:
    """Fine cells, and boulders that crowd each other among steep ripples, pits and hummocks."""
    rng = np.random.default_rng([seed, 17])
    cell_m = log_uniform(rng, 0.02, 0.07)
    per_scene, size_m = 1e4 / (side * cell_m) ** 2, max(cell_m * log_uniform(rng, 7, 19), 0.2)
    rippled = rng.random() < 0.55
    config = SeabedConfig(
        seed=seed,
        mud=0 if rippled else rng.choice([0, 0.4, 1], p=[0.7, 0.2, 0.1]),
        ripples=1 if rippled else rng.choice([0, 0.5]),
        ripple_length_m=cell_m * log_uniform(rng, 5, 55),
        rock=0,
        rubble=0,
        roughness=log_uniform(rng, 0.5, 1.8) if rippled else rng.uniform(0.5, 2.6),
        mottling=log_uniform(rng, 0.5, 1.6),
        boulders_ha=0,
        scours_ha=min(per_scene * rng.uniform(0, 4), 5000),
        scour_size_m=cell_m * log_uniform(rng, 8, 35),
        targets_ha=0,
    )
    altitude_m = rng.uniform(3, 15)
    grid = Grid(Pose(0, -altitude_m * log_uniform(rng, 0.8, 7)), cell_m, (side, side))
    places = grid.to_world(rng.uniform(0, side, (rng.integers(4, 36), 2)))
    places = np.r_[places, places[::3] + rng.normal(0, 0.8 * size_m, places[::3].shape)]
    things = [objects.random_boulder(x, y, size_m, int(rng.integers(2**31))) for x, y in places]
    if rng.random() < _BARE_FIELD_CHANCE:
        things = []
    scene = render(Seabed(config, things), grid, altitude_m, rng.uniform(1, 2))
    return scene._replace(boulders=things)


def rock_field(seed: int, side: int = 256) -> Scene:
    """Rugged outcrops among sand and ripples, mostly in coarse cells."""
    rng = np.random.default_rng([seed, 25])
    cell_m = rng.uniform(0.04, 0.32)
    config = _random_seabed(rng, seed, cell_m, bare=False)
    config = replace(config, rock=0, rubble=0, boulders_ha=config.boulders_ha * rng.random())
    chances = {covers.sorted_sand: _COVER_CHANCE, covers.cobbles: _RUBBLE_CHANCE}
    chosen = [cover for cover, chance in chances.items() if rng.random() < chance]
    rock = covers.reef if rng.random() < 0.5 else covers.bedrock
    chosen.append(partial(rock, steepness=rng.uniform(1.1, 2.2)))
    altitude_m = side * cell_m * log_uniform(rng, 0.15, 0.5)
    grid = Grid(Pose(0, -altitude_m * log_uniform(rng, 0.4, 2.5)), cell_m, (side, side))
    return render(Seabed(config, covers=chosen), grid, altitude_m, rng.uniform(1, 2))


def render(seabed: Seabed, grid: Grid, altitude_m: float, lambert: float = 1.5) -> Scene:
    """`grid` is north up, and south of a track along y = 0."""
    rows, cell_m = grid.shape[0], grid.resolution_m
    # Things just outside the picture still lean into it, and cast shadows on it.
    pad = min(40, int(-grid.origin.y / cell_m) - 1)
    wider = Grid(grid.origin @ Pose(0, pad * cell_m), cell_m, (rows + pad + 24, grid.shape[1]))
    height_m, strength_db, label = (each.T for each in seabed.patch(wider))
    height_m = height_m - np.median(height_m)
    ground_m = (-wider.origin.y + (np.arange(wider.shape[0]) + 0.5) * cell_m).astype(np.float32)
    power, slant_m = insonify(altitude_m - height_m, strength_db, ground_m, lambert)
    imaged_m = np.sqrt(np.maximum(slant_m**2 - np.float32(altitude_m**2), 0))
    bins = (imaged_m - ground_m[pad]) / np.float32(cell_m)
    seen = np.zeros((grid.shape[1], rows), np.uint8)
    for kind in np.unique(label)[::-1]:
        if kind:
            seen[gather(label == kind, bins, rows) > 0.3] = kind
    # The far side of a thing is stretched over more cells than it has, which leaves holes.
    reached = gather(np.ones_like(bins), bins, rows) > 0.6
    nearer = np.maximum.accumulate(np.arange(rows) * (reached | (seen > 0)), axis=1)
    seen = np.take_along_axis(seen, nearer, axis=1)
    boulders = [thing for thing in seabed.things(wider) if thing.label == Label.BOULDER]
    return Scene(
        gather(power, bins, rows).T,
        seen.T,
        height_m.T[pad : pad + rows],
        grid,
        altitude_m,
        boulders,
    )


def _random_seabed(rng: np.random.Generator, seed: int, cell_m: float, bare: bool) -> SeabedConfig:
    """Sizes follow the cell, so that every scene has something that it can resolve."""
    per_scene = 1e4 / (256 * cell_m) ** 2
    size_m = float(np.clip(cell_m * log_uniform(rng, 4, 20), 0.2, 2.0))
    rough = 0.0 if bare else log_uniform(rng, 0.3, 2.2)
    return SeabedConfig(
        seed=seed,
        mud=0.0 if bare else rng.choice([0, 0.4, 1], p=[0.5, 0.25, 0.25]),
        ripples=0.0 if bare else rng.choice([0, 0.45, 1], p=[0.3, 0.55, 0.15]),
        ripple_length_m=float(np.clip(cell_m * log_uniform(rng, 3, 60), 0.12, 3.5)),
        rock=rng.uniform(0.08, 0.6) * (rng.random() < 0.38),
        rubble=rng.uniform(0.1, 0.6) * (rng.random() < 0.15 * (cell_m > 0.07)),
        stone_size_m=float(np.clip(cell_m * log_uniform(rng, 1.5, 3.5), 0.15, 1)),
        rock_scale_m=float(np.clip(cell_m * log_uniform(rng, 3, 18), 0.25, 4)),
        roughness=rough,
        mottling=0.0 if bare else log_uniform(rng, 0.2, 1.6),
        boulders_ha=min(per_scene * log_uniform(rng, 8, 70) * (rng.random() < 0.8), 20_000),
        boulder_size_m=size_m,
        trawls_ha=0.0 if bare else log_uniform(rng, 2, 45) * (rng.random() < 0.45),
        scours_ha=min(per_scene * rng.uniform(0, 8) * (rng.random() < 0.3 * (not bare)), 5000),
        scour_size_m=float(np.clip(cell_m * log_uniform(rng, 4, 30), 0.1, 8)),
        targets_ha=0.0,
    )


def scene_seabed(rng: np.random.Generator, seed: int, width_m: float) -> SeabedConfig:
    """Distractors for a target: rock, boulders, ripples and pits, sized to the scene."""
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
