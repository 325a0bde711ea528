"""Training batches of simulated boulders and rock, some of them on real seabed."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch.nn import functional

from sonar_perception.geohazard.channels import amplitude_level, intensity, scale
from sonar_sim.backgrounds import random_coverage, under
from sonar_sim.patch import Label
from sonar_sim.receiver import random_display, random_picture
from sonar_sim.scenes import Scene, boulder_field, log_uniform, random_scene
from sonar_train.loop import Batch, segmentation_loss

CHANNELS = ["intensity", "look", "scale", "amplitude"]
SIDE = 160
_POCKET = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7))


class Example(NamedTuple):
    layers: np.ndarray
    """(4, rows, columns) float16: power, hazard, boulder centres and weight."""
    resolution_m: float
    bare: bool


def example(seed: int, fields: bool = True) -> Example:
    """Three in eight are boulder `fields`. A fifth of the rest are bare, to go on real seabed."""
    kind = seed % (8 if fields else 5)
    bare = kind == 0
    scene = boulder_field(seed) if kind > 4 else random_scene(seed, bare=bare)
    # A surveyor draws round an outcrop, with the clefts in it, but not round its long shadows.
    rock = cv2.morphologyEx((scene.label == Label.ROCK).view(np.uint8), cv2.MORPH_CLOSE, _POCKET)
    unseen = cv2.morphologyEx((scene.power < 0.02).view(np.uint8), cv2.MORPH_OPEN, _POCKET)
    hazard = np.where(rock, unseen == 0, scene.label > 0)
    # A boulder that lies on rock cannot be told from it.
    on_rock = cv2.blur(rock.astype(np.float32), (25, 25)) > 0.3
    centres, weight = _centres(scene) * ~on_rock, np.where(on_rock, 1, _weight(scene))
    layers = np.array([np.minimum(scene.power, 1e3), hazard, centres, weight], np.float16)
    return Example(layers, scene.grid.resolution_m, bare)


def _centres(scene: Scene) -> np.ndarray:
    """1 in the middle of each boulder as it appears, falling to 0 towards its edge."""
    cells, centres = np.argwhere(scene.label == Label.BOULDER), np.zeros(scene.label.shape)
    if not scene.boulders or not len(cells):
        return centres
    x, y, length_m = np.array([(each.x, each.y, each.length_m) for each in scene.boulders]).T
    leaning = scene.grid.to_cells(np.c_[x, y + 0.2 * length_m * scene.altitude_m / np.abs(y)])[
        :, ::-1
    ]
    off = np.linalg.norm(cells[:, None] - leaning, axis=2) * scene.grid.resolution_m / length_m
    for index in np.unique(owner := off.argmin(axis=1)):
        own = cells[owner == index]
        if len(own) >= 5:
            squared = np.square(own - own.mean(axis=0)).sum(axis=1)
            centres[tuple(own.T)] = np.exp((squared.min() - squared) / max(len(own) / 9, 3.0))
    return centres


def _weight(scene: Scene) -> np.ndarray:
    """Each boulder counts about the same whatever its size; those under three cells, not at all."""
    boulders = (scene.label == Label.BOULDER).astype(np.uint8)
    _, labels, stats, _ = cv2.connectedComponentsWithStats(boulders)
    cells = stats[:, cv2.CC_STAT_AREA]
    each = np.clip(np.sqrt(1200 / cells), 1, 5).astype(np.float32)
    weight = cv2.dilate(each[labels], np.ones((7, 7), np.uint8))
    tiny = cv2.dilate((cells < 5)[labels].astype(np.uint8), np.ones((3, 3), np.uint8))
    return np.where(tiny, 0, weight)


def loss(
    logits: torch.Tensor, hazard: torch.Tensor, centres: torch.Tensor, weight: torch.Tensor
) -> torch.Tensor:
    entropy = functional.binary_cross_entropy_with_logits(logits[:, 1:], centres, weight)
    return segmentation_loss(logits[:, :1], hazard, weight) + 8 * entropy


def batch(
    examples: Sequence[Example],
    backgrounds: Sequence[np.ndarray],
    size: int,
    rng: np.random.Generator,
) -> Batch:
    crops = np.array(
        [_crop(examples[i], backgrounds, rng) for i in rng.integers(len(examples), size=size)],
        np.float32,
    )
    return crops[:, :-3], *np.split(crops[:, -3:], 3, axis=1)


def _crop(
    example: Example, backgrounds: Sequence[np.ndarray], rng: np.random.Generator
) -> np.ndarray:
    top, left = rng.integers(example.layers.shape[1] - SIDE + 1, size=2)
    power, hazard, centres, weight = example.layers[:, top : top + SIDE, left : left + SIDE].astype(
        np.float32
    )
    background = under(backgrounds, hazard, rng) if example.bare else None
    amplitude = random_display(random_picture(power, rng, background), rng)
    if rng.random() < 0.15:  # In a turn, pings slant across the frame.
        slant = rng.normal(0, 0.15)
        shear = np.array([[1, slant, -slant * SIDE / 2], [0, 1, 0]])
        amplitude, hazard, centres, weight = (
            cv2.warpAffine(each, shear, (SIDE, SIDE), borderMode=cv2.BORDER_REFLECT)
            for each in (amplitude, hazard, centres, weight)
        )
    valid, look_known = random_coverage(rng, SIDE), rng.random() < 0.6
    resolution_m = example.resolution_m * log_uniform(rng, 0.7, 1.4)
    level = amplitude_level(amplitude * np.float32(np.exp(rng.normal(0, 0.25))))
    seen = (intensity(amplitude, valid), np.float32(look_known), scale(resolution_m), level)
    layers = np.array([*(each * valid for each in seen), hazard, centres, weight * valid])
    if rng.random() < 0.5:
        layers = layers[:, :, ::-1]
    if rng.random() < 0.5:
        layers = layers[:, ::-1]
        layers[1] *= -1
    if not look_known and rng.random() < 0.25:  # In a mosaic, the sonar may look from any side.
        layers = layers.transpose(0, 2, 1)
    return layers
