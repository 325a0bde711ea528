"""Training scenes for saliency: circular passes, single looks, and real seabed with no target."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from sonar_core.amplitude import level
from sonar_core.filters import blur, resize
from sonar_core.frame import Frame
from sonar_core.grid import Grid
from sonar_core.pose import Pose
from sonar_sim import circular, circular_scenes
from sonar_sim.backgrounds import random_coverage, under
from sonar_sim.patch import Label
from sonar_sim.receiver import random_display, random_picture
from sonar_sim.scenes import log_uniform, target_scene

SIDE = 192


def circular_pass(seed: int) -> tuple[Frame, np.ndarray]:
    """A pass and its labels."""
    rng = np.random.default_rng([seed, 9])
    aspects, empty = int(rng.integers(14, 30)), rng.random() < 0.15
    seabed, circles = circular_scenes.random_circles(seed, 2, empty, SIDE, aspects)
    circle = circles[int(rng.integers(2))]._replace(
        looks=rng.choice([1, 100 / aspects], p=[0.15, 0.85])
    )
    frame, label = circular_scenes.image(seabed, circle), circular.truth(seabed, circle.grid)[0]
    if rng.random() < 0.1 and (label >= Label.VESSEL).mean() > 0.02:
        frame = _oversampled(frame, label >= Label.VESSEL, rng)
    return frame, label


def single_look(seed: int, backgrounds: Sequence[np.ndarray]) -> tuple[Frame, np.ndarray]:
    rng = np.random.default_rng([seed, 10])
    bare = bool(backgrounds) and rng.random() < 0.25
    scene = target_scene(seed, SIDE, rng.random() < 0.3, bare)
    target = scene.label >= Label.VESSEL
    # Real wrecks are broken, overgrown and silted: some parts glint, and others are as dull as mud.
    decay = blur(rng.standard_normal(target.shape, np.float32), *rng.uniform(0.7, 3, 2))
    power = scene.power * np.exp(target * rng.uniform(0, 1.2) * decay / decay.std())
    power = power ** rng.uniform(0.5, 1) if rng.random() < 0.4 else power
    background = under(backgrounds, scene.label, rng) if bare else None
    pictures = [
        random_picture(power.astype("f4"), rng, background) for _ in range(rng.choice([1, 1, 3, 6]))
    ]
    amplitude = np.array(pictures).mean(axis=0)  # A large picture, shrunk, is smooth.
    if rng.random() < 0.2:
        amplitude = _with_water_column(amplitude, target, rng)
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
    bottom = cv2.resize(
        rng.uniform(2, 0.35 * SIDE, (1, rng.integers(1, 6))),
        (SIDE, 1),
        interpolation=cv2.INTER_CUBIC,
    )
    below = np.arange(SIDE)[:, None] - bottom
    if (target & (below < 2)).any():
        return amplitude
    fish = blur(
        (rng.random(target.shape) < log_uniform(rng, 1e-3, 0.2)).astype("f4"),
        *rng.uniform(0.5, 1.5, 2),
    )
    water = np.median(amplitude) * (rng.uniform(0.05, 0.5) + rng.uniform(0, 4) * fish)
    first = 1 + rng.uniform(0, 3) * np.exp(-np.abs(below) / rng.uniform(1, 15))
    return np.where(below < 0, water, amplitude * first).astype(np.float32)


def _oversampled(frame: Frame, target: np.ndarray, rng: np.random.Generator) -> Frame:
    """Cells finer than the sonar resolves, and a target far brighter than what lies round it."""
    sigma, gain = rng.uniform(1, 3), 1 + log_uniform(rng, 1, 8) * blur(target.astype("f4"), 2)
    colour = blur(
        frame.layers["colour"].astype("f4") * np.sqrt(gain / gain.max())[..., None], sigma
    )
    amplitude = level(blur(frame.amplitude * gain, sigma), frame.valid)
    return replace(
        frame, amplitude=amplitude, layers=frame.layers | {"colour": colour.astype("u1")}
    )
