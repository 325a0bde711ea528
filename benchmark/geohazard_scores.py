"""Whether `score` is a probability: the share of records that are right, by their score."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import torch

from benchmark.common import data
from benchmark.geohazard_cases import ROCK
from benchmark.reliability import Records, reliability
from sonar_core.frame import Frame
from sonar_core.grid import Grid
from sonar_core.pose import Pose
from sonar_core.readers import open_source
from sonar_perception.geohazard.config import GeohazardConfig
from sonar_perception.geohazard.segmenter import Segmenter
from sonar_train.folder import read_folder, read_mask
from sonar_train.geohazard.calibration import is_right, stands_for
from sonar_train.geohazard.examples import example
from sonar_train.geohazard.simulated import Scenes

_FIRST_SEED, _SCENES, _BATCHES, _PICTURES = 6_000_000, 300, 100, 12
Labelled = Iterator[tuple[Frame, np.ndarray]]


@cache
def fresh_scenes() -> Scenes:
    """Of the kinds that the score was fitted on, but new ones."""
    made = map(example, range(_FIRST_SEED, _FIRST_SEED + _SCENES))
    return Scenes(made, _SCENES, torch.device("cpu"))


def fresh_frames() -> Labelled:
    """They have no nadir."""
    torch.manual_seed(_FIRST_SEED)
    for views in (fresh_scenes().views(_PICTURES) for _ in range(_BATCHES)):
        for index, valid in enumerate(views.valid.numpy()):
            grid = Grid(Pose(), float(views.resolution_m[index]), valid.shape)
            frame = Frame(grid, views.amplitude[index].numpy() * valid, valid, valid)
            yield frame, views.hazard[index].numpy() > 0.5


def real_rock() -> Labelled:
    for item in read_folder(data("mallorca_rock")):
        source = open_source(item.path, ROCK)
        mask = read_mask(item.mask, source.pixels.shape).view(np.uint8)
        for frame in source.stretches():
            warp = np.linalg.solve(source.pixels.matrix, frame.grid.matrix())[:2]
            size = frame.grid.shape[::-1]
            yield frame, cv2.warpAffine(mask, warp, size, flags=cv2.WARP_INVERSE_MAP) > 0


def _records(segmenter: Segmenter, labelled: Labelled, thinned: bool) -> np.ndarray:
    """(2, records): the score, and whether it is right.

    With `thinned`, true boulders are kept only as often as the score takes seabed to have them.
    """
    rng, rows = np.random.default_rng(0), []
    for frame, truth in labelled:
        for region, score in segmenter.scored(frame):
            right = is_right(region, truth)
            share = stands_for(region, frame.grid.resolution_m, right)
            is_kept = not thinned or rng.random() < share
            if is_kept and frame.core[region.window][region.mask].any():
                rows.append((score, right))
    return np.transpose(rows)


def run(model: Path | None = None) -> Iterator[dict]:
    segmenter = Segmenter(GeohazardConfig(str(model or ""), min_score=0))
    sets = [
        Records("fresh scenes", "simulated", *_records(segmenter, fresh_frames(), True)),
        Records("Mallorca", "real", *_records(segmenter, real_rock(), False)),
    ]
    yield from reliability("geohazard", sets)
