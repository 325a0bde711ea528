"""The pictures that the target network learns from: real and simulated, with and without one."""

import csv
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from sonar_core.config import FrameConfig
from sonar_core.filters import blur
from sonar_core.readers import open_source
from sonar_core.readers.image import read_image
from sonar_sim.patch import Label
from sonar_sim.receiver import random_picture
from sonar_sim.scenes import log_uniform, random_scene, target_scene

WRECK_PIXEL_M = 0.15
_HELD_OUT = 7
"""One scene of the `train` split in this many is kept for choosing settings."""
_SIMULATED_SIDE = 224


class Picture(NamedTuple):
    amplitude: np.ndarray
    """(rows, columns) float32: typical seabed is 1, and NaN is no data."""
    boxes: np.ndarray
    """(targets, 4): left, top, right and bottom, at the pixels' edges."""
    mask: np.ndarray | None = None
    """(rows, columns) uint8, where the targets' outlines are known."""


class Library(NamedTuple):
    real_targets: list[Picture]
    real_seabed: list[Picture]
    simulated_targets: list[Picture]
    simulated_seabed: list[Picture]


def wreck_boxes(data: Path, split: str) -> dict[Path, np.ndarray]:
    """`split` is `test`, or one part of the published `train`: `learn` or `held out`."""
    boxes: dict[Path, list[list[float]]] = {}
    with (data / "wrecks/boxes.csv").open(newline="", encoding="utf-8") as file:
        for row in csv.DictReader(file):
            is_held_out = zlib.crc32(row["scene"].encode()) % _HELD_OUT == 0
            own = row["split"] if row["split"] == "test" else "held out" if is_held_out else "learn"
            if own == split:
                box = [float(row[side]) for side in ("left", "top", "right", "bottom")]
                boxes.setdefault(data / "wrecks/images" / row["image"], []).append(box)
    return {path: np.array(own) for path, own in boxes.items()}


def read_library(data: Path | None, scenes: int) -> Library:
    """Without `data` it has only the simulated pictures."""
    return Library(
        [Picture(_prepared(p), b) for p, b in wreck_boxes(data, "learn").items()] if data else [],
        [_bare(each) for each in _real_seabed(data)] if data else [],
        [_simulated_target(seed) for seed in range(scenes // 3)],
        [_simulated_seabed(seed) for seed in range(scenes - scenes // 3)],
    )


def _prepared(path: Path) -> np.ndarray:
    """As the search would be given it, but with a row for each ping."""
    config = FrameConfig(resolution=WRECK_PIXEL_M)
    parts = []
    for frame in open_source(path, config).stretches():
        assert frame.track
        first = round(frame.grid.to_cells((frame.track.x[0], 0))[0])
        seen = np.where(frame.valid, frame.amplitude, np.float32(np.nan))
        parts.append(seen[:, first : first + len(frame.track.x)])
    return np.ascontiguousarray(np.hstack(parts).T)


def _real_seabed(data: Path) -> Iterator[np.ndarray]:
    for path in [*sorted((data / "sas_seabed").glob("*.png")), data / "scenes/sassed_13.png"]:
        yield from [_prepared(path)] * 2
    aircraft = _prepared(data / "scenes/aircraft_channel0.jpg")
    yield from [aircraft[:1150], aircraft[1420:]] * 4  # Without the one object in it.
    for path in sorted((data / "river_target/images").iterdir()):
        mask = data / "river_target/masks" / path.name
        if not (mask.exists() and read_image(mask, palette_indices=True).any()):
            yield _prepared(path)


def _bare(amplitude: np.ndarray) -> Picture:
    return Picture(amplitude, np.zeros((0, 4)))


def _heard(power: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A coarse view averages many samples, so it may have far less speckle than one ping."""
    looks = [random_picture(power.astype("f4"), rng) for _ in range(rng.choice([1, 2, 4]))]
    amplitude = np.array(looks, np.float32).mean(axis=0)
    return amplitude / max(np.median(amplitude), amplitude.mean() / 2, 1e-6)


def _simulated_target(seed: int) -> Picture:
    rng = np.random.default_rng([seed, 20])
    scene = target_scene(seed, _SIMULATED_SIDE, empty=False)
    mask = (scene.label >= Label.VESSEL).astype(np.uint8)
    # Real wrecks are broken, overgrown and silted: some parts glint, and others are as dull as mud.
    decay = blur(rng.standard_normal(mask.shape, np.float32), *rng.uniform(0.7, 3, 2))
    power = scene.power * np.exp(mask * rng.uniform(0, 1.2) * decay / decay.std())
    left, top, width, height = cv2.boundingRect(mask)
    boxes = np.array([[left, top, left + width, top + height]], float)[: int(mask.any())]
    return Picture(_heard(power, rng), boxes, mask)


def _simulated_seabed(seed: int) -> Picture:
    """Mostly with rock, which is what passes for a wreck."""
    rng = np.random.default_rng([seed, 21])
    while True:
        scene = random_scene(int(rng.integers(2**30)), _SIMULATED_SIDE, log_uniform(rng, 0.1, 0.4))
        is_wanted = (scene.label == Label.ROCK).any() or rng.random() < 0.4
        if is_wanted and not (scene.label >= Label.VESSEL).any():
            # Real rock has brighter faces and blacker clefts than the simulator's.
            return _bare(_heard(scene.power ** rng.uniform(1, 1.7), rng))
