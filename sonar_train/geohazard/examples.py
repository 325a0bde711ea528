"""Labelled simulated scenes, some of them on real seabed. This file does not import torch."""

import multiprocessing
import os
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from sonar_sim import backgrounds
from sonar_sim.patch import Label
from sonar_sim.receiver import random_picture
from sonar_sim.scenes import Scene, boulder_field, rock_field, varied_scene

SIDE = 256
LEVELS_A_NEPER, UNIT_LEVEL = 18, 170
"""Power is kept in a byte, in steps of a quarter of a decibel."""
MAX_WEIGHT = 5
_BOULDER_SHARE, _ROCK_SHARE, _REAL_SHARE = 0.27, 0.27, 0.12
_POCKET = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7))
_LONG_SHADOW = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (13, 13))
_SHADOW_POWER = 0.02
_MIN_BOULDER_CELLS, _LARGE_BOULDER_CELLS = 5, 1200
_SEDIMENT_SCENES = (2, 6, 11, 14, 15, 16, 20, 26, 27, 28, 31, 32)
"""Those of sas_seabed/ that show no ledge and nothing like rubble."""
REAL_SEABED = [
    *backgrounds.TRAINING,
    *((f"sas_seabed/scene{number:02}.png", np.s_[:, :], True) for number in _SEDIMENT_SCENES),
]


class Example(NamedTuple):
    planes: np.ndarray
    """(4, rows, columns) uint8: the level of power, then hazard, centres and weight over 255."""
    resolution_m: float
    has_speckle: bool
    """It lies on real seabed, which has its own."""


def examples(seeds: range, data: Path | None) -> Iterator[Example]:
    """On every core. Without `data`, all their seabed is simulated."""
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(len(os.sched_getaffinity(0)), context, _use_one_thread) as pool:
        yield from pool.map(partial(example, data=data), seeds, chunksize=16)


def _use_one_thread() -> None:
    threadpool_limits(1)
    cv2.setNumThreads(1)


def example(seed: int, data: Path | None = None) -> Example:
    rng = np.random.default_rng([seed, 24])
    lot = rng.random()
    is_real = data is not None and lot > 1 - _REAL_SHARE
    if lot < _BOULDER_SHARE:
        scene = boulder_field(seed)
    elif lot < _BOULDER_SHARE + _ROCK_SHARE:
        scene = rock_field(seed)
    else:
        scene = varied_scene(seed, bare=is_real)
    hazard, centres, weight = _labels(scene)
    power = scene.power
    if is_real:
        # These pictures were stored with less contrast than the sonar gave them.
        seabed = backgrounds.under(_real_seabed(data), hazard, rng) ** rng.uniform(1, 1.8)
        power = random_picture(power, rng, seabed) ** 2
    level = UNIT_LEVEL + LEVELS_A_NEPER * np.log(power + 1e-9)
    planes = np.array([level, 255 * hazard, 255 * centres, 255 * weight / MAX_WEIGHT])
    return Example(planes.clip(0, 255).round().astype(np.uint8), scene.grid.resolution_m, is_real)


@cache
def _real_seabed(data: Path) -> list[np.ndarray]:
    return backgrounds.load(data, REAL_SEABED)


def _labels(scene: Scene) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    # A surveyor draws round an outcrop, with the clefts in it, but not round its long shadows.
    rock = cv2.morphologyEx((scene.label == Label.ROCK).view(np.uint8), cv2.MORPH_CLOSE, _POCKET)
    unseen = cv2.morphologyEx(
        (scene.power < _SHADOW_POWER).view(np.uint8), cv2.MORPH_OPEN, _LONG_SHADOW
    )
    hazard = np.where(rock, unseen == 0, scene.label > 0)
    # A boulder that lies on rock cannot be told from it.
    on_rock = cv2.blur(rock.astype(np.float32), (25, 25)) > 0.3
    return hazard, _centres(scene) * ~on_rock, np.where(on_rock, 1, _weight(scene))


def centre_peak(cells: np.ndarray) -> np.ndarray:
    """For the (n, 2) cells of one boulder: 1 in the middle, falling to 0 towards the edge."""
    squared = np.square(cells - cells.mean(axis=0)).sum(axis=1)
    return np.exp((squared.min() - squared) / max(len(cells) / 9, 3.0))


def _centres(scene: Scene) -> np.ndarray:
    """Of each boulder as it appears, which is nearer to the sonar than it lies."""
    cells, centres = np.argwhere(scene.label == Label.BOULDER), np.zeros(scene.label.shape)
    if not scene.boulders or not len(cells):
        return centres
    x, y, length_m = np.array([(each.x, each.y, each.length_m) for each in scene.boulders]).T
    lean_m = 0.2 * length_m * scene.altitude_m / np.abs(y)
    middles = scene.grid.to_cells(np.c_[x, y + lean_m])[:, ::-1]
    owner = (np.linalg.norm(cells[:, None] - middles, axis=2) / length_m).argmin(axis=1)
    for index in np.unique(owner):
        own = cells[owner == index]
        if len(own) >= _MIN_BOULDER_CELLS:
            centres[tuple(own.T)] = centre_peak(own)
    return centres


def _weight(scene: Scene) -> np.ndarray:
    """Each boulder counts about the same whatever its size, and the very smallest not at all."""
    boulders = (scene.label == Label.BOULDER).astype(np.uint8)
    _, labels, stats, _ = cv2.connectedComponentsWithStats(boulders)
    cells = stats[:, cv2.CC_STAT_AREA]
    each = np.clip(np.sqrt(_LARGE_BOULDER_CELLS / np.maximum(cells, 1)), 1, MAX_WEIGHT)
    weight = cv2.dilate(each.astype(np.float32)[labels], np.ones((7, 7), np.uint8))
    is_tiny = (cells < _MIN_BOULDER_CELLS)[labels].astype(np.uint8)
    return np.where(cv2.dilate(is_tiny, np.ones((3, 3), np.uint8)), 0, weight)
