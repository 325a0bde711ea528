"""Simulated pictures for the target network: circular passes, and single looks."""

from enum import Enum
from itertools import chain

import numpy as np

from sonar_core.amplitude import level
from sonar_core.aspect import colour_by_aspect
from sonar_core.filters import blur
from sonar_core.frame import Frame
from sonar_core.grid import Grid
from sonar_core.pose import Pose
from sonar_sim import circular, circular_scenes, target_scenes
from sonar_sim.patch import Label
from sonar_sim.receiver import random_picture
from sonar_sim.scenes import Scene, log_uniform, random_scene, varied_scene
from sonar_train.boxes import boxes_round
from sonar_train.targets.picture import Picture, bare, with_mask

_CIRCULAR_SIDE, _SINGLE_SIDE = 192, 224
APART_CELLS = 6
"""Targets that lie round each other in a circular pass are at least this far apart."""
_VARIED_SHARE = 0.65
_ROCK_SHARE = 0.5
"""Of the bare scenes, at least. Rock is what passes for a wreck."""


class Kind(Enum):
    CIRCULAR = "circular"
    TARGET = "target"
    BOULDER = "boulder"
    SEABED = "seabed"


_TURNS = [Kind.CIRCULAR] * 9 + [Kind.TARGET] * 4 + [Kind.BOULDER] + [Kind.SEABED] * 4
"""Stepping through these by a stride that has no factor in common mixes them."""
_STRIDE = 5
ROUND = len(_TURNS)
"""So many seeds in a row have every kind among them."""


def kind_of(seed: int) -> Kind:
    return _TURNS[seed * _STRIDE % len(_TURNS)]


def picture(seed: int) -> Picture:
    kind = kind_of(seed)
    frame, label = circular_pass(seed) if kind is Kind.CIRCULAR else single_look(seed, kind)
    mask = label >= Label.VESSEL
    gap = APART_CELLS if kind is Kind.CIRCULAR else _SINGLE_SIDE // 4
    return with_mask(bare(frame), mask, boxes_round(mask, gap))


def circular_pass(
    seed: int, empty_share: float = 0.12, crowded_share: float = 0.65
) -> tuple[Frame, np.ndarray]:
    """A pass and its labels. A third are the summed echoes of several passes."""
    rng = np.random.default_rng([seed, 9])
    count = int(rng.choice([1, 2, 3, 4], p=[0.65, 0.12, 0.15, 0.08]))
    aspects = int(rng.integers(18, 34) if count == 1 else rng.integers(15, 20))
    is_empty = rng.random() < empty_share
    others = int(rng.choice([0, 3], p=[1 - crowded_share, crowded_share]))
    seabed, circles = circular_scenes.random_circles(
        seed, count + 1, is_empty, _CIRCULAR_SIDE, aspects, others
    )
    grid = circles[int(rng.integers(2))].grid
    looks = rng.choice([1, 100 / aspects, 300 / aspects], p=[0.08, 0.72, 0.2])
    circles = [each._replace(grid=grid, looks=looks) for each in circles[:count]]
    frame = colour_by_aspect(
        chain.from_iterable(circular.subapertures(seabed, each) for each in circles),
        np.concatenate([each.aspect_deg for each in circles]),
        Grid.centred(Pose(), grid.resolution_m, grid.shape),
    )
    circles_heard = sum(len(each.aspect_deg) for each in circles) / aspects
    heard = frame.layers["coverage"]
    frame.layers["coverage"] = np.minimum(heard * np.float32(circles_heard) / heard.max(), 1)
    return frame, circular.truth(seabed, grid)[0]


def single_look(seed: int, kind: Kind) -> tuple[Frame, np.ndarray]:
    rng = np.random.default_rng([seed, 20])
    if kind is Kind.TARGET:
        scene = target_scenes.target_scene(seed, _SINGLE_SIDE)
    elif kind is Kind.BOULDER:
        scene = target_scenes.boulder_scene(seed, _SINGLE_SIDE)
    else:
        scene = _seabed(rng)
    # Real wrecks and rock are overgrown and silted: some parts glint, and others are dull.
    decay = blur(rng.standard_normal(scene.power.shape, np.float32), *rng.uniform(0.7, 3, 2))
    is_hard = (scene.label == Label.ROCK) | (scene.label >= Label.VESSEL)
    brighter = rng.uniform(0, 1.0) * decay / decay.std() + rng.uniform(0, 1.0)
    power = (scene.power * np.exp(is_hard * brighter)) ** rng.uniform(1, 1.6)
    # A coarse view averages many samples, so it may have far less speckle than one ping.
    looks = [random_picture(power.astype("f4"), rng) for _ in range(rng.choice([1, 2, 4]))]
    valid = np.ones(power.shape, bool)
    amplitude = level(np.array(looks, np.float32).mean(axis=0), valid)
    return Frame(scene.grid, amplitude, valid, valid), scene.label


def _seabed(rng: np.random.Generator) -> Scene:
    needs_rock = rng.random() < _ROCK_SHARE
    make = varied_scene if rng.random() < _VARIED_SHARE else random_scene
    while True:
        scene = make(int(rng.integers(2**30)), _SINGLE_SIDE, log_uniform(rng, 0.08, 0.4))
        has_rock, has_target = (scene.label == Label.ROCK).any(), scene.label.max() >= Label.VESSEL
        if (has_rock or not needs_rock) and not has_target:
            return scene
