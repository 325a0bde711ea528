"""Training scenes for saliency: circular passes, single looks, and real seabed with no target."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import cv2
import numpy as np

from sonar_core.amplitude import level
from sonar_core.aspect import colour_by_aspect
from sonar_core.filters import blur, resize
from sonar_core.frame import Frame
from sonar_core.grid import Grid
from sonar_core.pose import Pose
from sonar_perception.csas.channels import aspect
from sonar_sim import circular, circular_scenes
from sonar_sim.backgrounds import random_coverage, under
from sonar_sim.patch import Label
from sonar_sim.receiver import random_display, random_picture
from sonar_sim.scenes import log_uniform, target_scene

SIDE = 192


def circular_pass(seed: int) -> tuple[Frame, np.ndarray]:
    """A pass and its labels. A third are the summed echoes of several passes."""
    rng = np.random.default_rng([seed, 9])
    count = int(rng.choice([1, 2, 3, 4], p=[0.65, 0.12, 0.15, 0.08]))
    aspects = int(rng.integers(18, 34) if count == 1 else rng.integers(15, 20))
    empty, others = rng.random() < 0.2, int(rng.choice([0, 3], p=[0.35, 0.65]))
    seabed, circles = circular_scenes.random_circles(seed, count + 1, empty, SIDE, aspects, others)
    grid = circles[int(rng.integers(2))].grid
    looks = rng.choice([1, 100 / aspects, 300 / aspects], p=[0.08, 0.72, 0.2])
    circles = [each._replace(grid=grid, looks=looks) for each in circles[:count]]
    frame = colour_by_aspect(
        chain.from_iterable(circular.subapertures(seabed, each) for each in circles),
        np.concatenate([each.aspect_deg for each in circles]),
        Grid.centred(Pose(), grid.resolution_m, grid.shape),
    )
    share = sum(len(each.aspect_deg) for each in circles) / aspects
    heard = frame.layers["coverage"]
    frame.layers["coverage"] = np.minimum(heard * np.float32(share) / heard.max(), 1)
    label = circular.truth(seabed, grid)[0]
    if not others and rng.random() < 0.5 and (label >= Label.VESSEL).mean() > 0.015:
        return _close_up(frame, label, rng)
    return frame, label


def single_look(seed: int, backgrounds: Sequence[np.ndarray]) -> tuple[Frame, np.ndarray]:
    rng = np.random.default_rng([seed, 10])
    bare = bool(backgrounds) and rng.random() < 0.35
    scene = target_scene(seed, SIDE, rng.random() < 0.3, bare)
    target = scene.label >= Label.VESSEL
    # Real wrecks are broken, overgrown and silted: some parts glint, and others are as dull as mud.
    decay = blur(rng.standard_normal(target.shape, np.float32), *rng.uniform(0.7, 3, 2))
    power = scene.power * np.exp(target * rng.uniform(0, 1.2) * decay / decay.std())
    power = power ** rng.uniform(0.5, 1) if rng.random() < 0.4 else power
    background = under(backgrounds, scene.label, rng, 12) if bare else None
    pictures = [
        random_picture(power.astype("f4"), rng, background) for _ in range(rng.choice([1, 1, 3, 6]))
    ]
    amplitude = np.array(pictures).mean(axis=0)  # A large picture, shrunk, is smooth.
    if rng.random() < 0.35:  # Gain that nobody corrected can outweigh everything on the seabed.
        knots = rng.normal(0, rng.uniform(0.1, 0.8), (rng.integers(2, 6), rng.integers(1, 4)))
        amplitude *= np.exp(cv2.resize(knots, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC))
    if rng.random() < 0.25:
        amplitude = _with_water_column(amplitude, target, rng)
    if rng.random() < 0.15:  # A small crop, enlarged.
        amplitude = blur(amplitude, *rng.uniform(0.5, 2, 2))
    valid = random_coverage(rng, SIDE) if rng.random() < 0.35 else np.ones_like(target)
    return _frame(random_display(amplitude, rng), valid, scene.grid.resolution_m), scene.label


def real_seabed(seed: int, images: Sequence[np.ndarray]) -> tuple[Frame, np.ndarray]:
    rng = np.random.default_rng([seed, 11])
    image = images[int(rng.integers(len(images)))]
    rows, columns = (min(round(SIDE * log_uniform(rng, 0.8, 12)), side) for side in image.shape)
    top, left = rng.integers(np.subtract(image.shape, (rows - 1, columns - 1)))
    crop = resize(image[top : top + rows, left : left + columns], (SIDE, SIDE)) ** rng.uniform(
        0.6, 1.6
    )
    return _frame(crop, np.ones(crop.shape, bool), 0.1), np.zeros(crop.shape, np.uint8)


def _frame(amplitude: np.ndarray, valid: np.ndarray, resolution_m: float) -> Frame:
    return Frame(
        Grid.centred(Pose(), resolution_m, valid.shape), level(amplitude, valid), valid, valid
    )


def _with_water_column(
    amplitude: np.ndarray, target: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """A raw waterfall: dark water with fish in it, then a bright first return."""
    knots = rng.uniform(2, 0.35 * SIDE, (1, rng.integers(1, 8)))
    bottom = cv2.resize(
        knots, (SIDE, 1), interpolation=rng.choice([cv2.INTER_CUBIC, cv2.INTER_LINEAR])
    )
    nadir = rng.uniform(0, SIDE) * (rng.random() < 0.3)
    below = np.abs(np.arange(SIDE)[:, None] - nadir) - bottom * (0.4 if nadir else 1)
    if (target & (below < 2)).any():
        return amplitude
    fish = blur(
        (rng.random(target.shape) < log_uniform(rng, 1e-3, 0.2)).astype("f4"),
        *rng.uniform(0.5, 1.5, 2),
    )
    water = np.median(amplitude) * (rng.uniform(0.05, 0.5) + rng.uniform(0, 4) * fish)
    first = 1 + rng.uniform(0, 3) * np.exp(-np.abs(below) / rng.uniform(1, 15))
    return np.where(below < 0, water, amplitude * first).astype(np.float32)


def _close_up(
    frame: Frame, label: np.ndarray, rng: np.random.Generator
) -> tuple[Frame, np.ndarray]:
    """A target that fills the picture, in cells finer than the sonar resolves.

    It may be so much brighter than the seabed that only its own side lobes lie round it.
    """
    left, top, width, height = cv2.boundingRect((label >= Label.VESSEL).view(np.uint8))
    side = min(round(max(width, height) * rng.uniform(1.15, 2.2)), SIDE)
    left, top = (
        int(np.clip(each - side / 2, 0, SIDE - side))
        for each in (left + width / 2, top + height / 2)
    )
    power, east, north, target = (
        resize(each[top : top + side, left : left + side].astype("f4"), (SIDE, SIDE))
        for each in (np.square(frame.amplitude), *aspect(frame), label >= Label.VESSEL)
    )
    # A flat top mirrors the sound away, and leaves only the edges.
    hollow = 1 - rng.uniform(0, 0.97) * np.clip(4 * blur(target, rng.uniform(2, 6)) - 3, 0, 1)
    own, sigma = power * hollow * np.clip(3 * blur(target, 1.5), 0, 1), rng.uniform(0.7, 3)
    streaks = np.array(
        [blur(each, *rng.uniform(0.7, 4, 2)) for each in rng.standard_normal((3, SIDE, SIDE), "f4")]
    )
    streaks /= streaks.std(axis=(1, 2), keepdims=True)
    lobes = sum(blur(own, sigma * 3**i) * log_uniform(rng, 0.1, 0.8) / i for i in (1, 2, 3))
    lobes *= np.exp(rng.uniform(0.05, 0.4) * streaks[0])
    direct = own + power * (1 - target) * log_uniform(rng, 1e-4, 1)
    total = blur(direct, sigma) + lobes + np.float32(1e-9)
    vector = [
        (blur(direct * each, sigma) + rng.uniform(0.2, 0.7) * lobes * stray) / total
        for each, stray in zip((east, north), streaks[1:], strict=True)
    ]
    layers = {"aspect": np.dstack(vector).astype("f4"), "coverage": frame.layers["coverage"]}
    close = _frame(
        np.sqrt(total), np.ones(total.shape, bool), frame.grid.resolution_m * side / SIDE
    )
    return replace(close, layers=layers), np.where(target > 0.5, label.max(), 0)
