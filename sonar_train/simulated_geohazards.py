"""Training batches of simulated boulders and rock, some of them on real seabed."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from sonar_perception.geohazard.channels import intensity, scale
from sonar_sim.backgrounds import random_coverage, under
from sonar_sim.patch import Label
from sonar_sim.receiver import random_display, random_picture
from sonar_sim.scenes import Scene, log_uniform, random_scene
from sonar_train.loop import Batch

CHANNELS = ["intensity", "look", "scale"]
SIDE = 160
_POCKET = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7))


class Example(NamedTuple):
    power: np.ndarray
    hazard: np.ndarray
    weight: np.ndarray
    resolution_m: float
    bare: bool


def example(seed: int, bare: bool) -> Example:
    scene = random_scene(seed, bare=bare)
    power = np.minimum(scene.power, 1e3).astype(np.float16)
    # A surveyor draws round an outcrop, with the clefts in it, but not round its long shadows.
    rock = cv2.morphologyEx((scene.label == Label.ROCK).view(np.uint8), cv2.MORPH_CLOSE, _POCKET)
    unseen = cv2.morphologyEx((scene.power < 0.02).view(np.uint8), cv2.MORPH_OPEN, _POCKET)
    hazard = np.where(rock, unseen == 0, scene.label > 0)
    return Example(power, hazard, _weight(scene), scene.grid.resolution_m, bare)


def _weight(scene: Scene) -> np.ndarray:
    """Each boulder counts about the same whatever its size; those under three cells, not at all."""
    boulders = (scene.label == Label.BOULDER).astype(np.uint8)
    _, labels, stats, _ = cv2.connectedComponentsWithStats(boulders)
    cells = stats[:, cv2.CC_STAT_AREA]
    each = np.clip(np.sqrt(300 / cells), 1, 5).astype(np.float32)
    weight = cv2.dilate(each[labels], np.ones((5, 5), np.uint8))
    tiny = cv2.dilate((cells < 5)[labels].astype(np.uint8), np.ones((3, 3), np.uint8))
    return np.where(tiny, 0, weight).astype(np.float16)


def batch(
    examples: Sequence[Example],
    backgrounds: Sequence[np.ndarray],
    size: int,
    rng: np.random.Generator,
) -> Batch:
    crops = [_crop(examples[i], backgrounds, rng) for i in rng.integers(len(examples), size=size)]
    return tuple(np.stack(each).astype(np.float32) for each in zip(*crops, strict=True))


def _crop(example: Example, backgrounds: Sequence[np.ndarray], rng: np.random.Generator) -> Batch:
    top, left = rng.integers(len(example.power) - SIDE + 1, size=2)
    power, hazard, weight = (
        each[top : top + SIDE, left : left + SIDE].astype(np.float32) for each in example[:3]
    )
    background = under(backgrounds, hazard, rng) if example.bare else None
    amplitude = random_display(random_picture(power, rng, background), rng)
    if rng.random() < 0.2:  # In a turn, pings slant across the frame.
        slant = rng.normal(0, 0.15)
        shear = np.array([[1, slant, -slant * SIDE / 2], [0, 1, 0]])
        amplitude, hazard, weight = (
            cv2.warpAffine(each, shear, (SIDE, SIDE), borderMode=cv2.BORDER_REFLECT)
            for each in (amplitude, hazard, weight)
        )
    valid = random_coverage(rng, SIDE)
    look_known = rng.random() < 0.6
    resolution_m = example.resolution_m * log_uniform(rng, 0.7, 1.4)
    seen = (intensity(amplitude, valid), np.float32(look_known), scale(resolution_m))
    layers = np.array([*(each * valid for each in seen), hazard, weight * valid])
    if rng.random() < 0.5:
        layers = layers[:, :, ::-1]
    if rng.random() < 0.5:
        layers = layers[:, ::-1]
        layers[1] *= -1
    if not look_known and rng.random() < 0.3:  # In a mosaic, the sonar may look from any side.
        layers = layers.transpose(0, 2, 1)
    return layers[:3], layers[3:4], layers[4:]
