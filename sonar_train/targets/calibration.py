"""Scores the target search against published boxes, and makes its score a probability."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_expit, logit

from sonar_core.config import FrameConfig
from sonar_core.detection import Detection
from sonar_core.inference import Model
from sonar_core.pose import transform
from sonar_core.readers import open_source
from sonar_core.readers.source import Source
from sonar_perception.targets.finder import Finder
from sonar_perception.targets.picture import search_picture
from sonar_perception.targets.search import TargetSearch
from sonar_sim.patch import Label
from sonar_train.boxes import boxes_round
from sonar_train.targets import simulated
from sonar_train.targets.real import WRECK_PIXEL_M

EVERY_CANDIDATE = 1e-6
"""As a threshold."""
MATCH = 0.5
"""The IoU at which a record has found a box."""
_EMPTY_SHARE = 0.5
"""Of the contacts that are inspected: as many are assumed to be false as true."""
_CAUTION = 0.3
"""Pulls the fit towards the network's own odds, since the held-out pictures are few."""


class Judged(NamedTuple):
    """Of the records of some pictures, best first within each."""

    score: np.ndarray
    is_right: np.ndarray
    touch_score: np.ndarray
    """For each true box, the best score of a record that overlaps it."""

    def figures(self, threshold: float) -> dict[str, float]:
        kept = self.score > threshold
        right = int((self.is_right & kept).sum())
        return {
            "recall": round(right / len(self.touch_score), 3),
            "precision": round(right / max(int(kept.sum()), 1), 3),
            "touched": round(float((self.touch_score > threshold).mean()), 3),
        }


def along_a_line(search: TargetSearch, source: Source) -> list[Detection]:
    """As `geohazards` searches a picture, but for its close views of boulders."""
    return [each for frame in source.stretches() for each in search.add(frame)] + search.flush()


def judge(
    search: Callable[[Source], list[Detection]],
    pictures: Iterable[tuple[Path, np.ndarray]],
    from_above: bool = False,
) -> Judged:
    """`from_above` says that `search` places its records on the source's `whole` frame."""
    judged = []
    for path, truth in pictures:
        source = open_source(path, FrameConfig(resolution=WRECK_PIXEL_M))
        assert source.pixels
        to_world = source.whole().grid.matrix() if from_above else source.pixels.matrix
        judged.append(_judged(search(source), to_world, truth))
    return _together(judged)


def judge_passes(model: Path, seeds: Iterable[int]) -> Judged:
    """Every candidate in simulated circular passes, each of one contact as in an inspection."""
    finder, judged = Finder(Model(model), is_circular=True), []
    for seed in seeds:
        frame, label = simulated.circular_pass(seed, _EMPTY_SHARE, crowded_share=0)
        found = search_picture(finder, frame, EVERY_CANDIDATE).detections
        truth = boxes_round(label >= Label.VESSEL, simulated.APART_CELLS)
        judged.append(_judged(found, frame.grid.matrix(), truth))
    return _together(judged)


def _judged(found: list[Detection], to_world: np.ndarray, truth: np.ndarray) -> Judged:
    """`truth` is the boxes of one picture, in its pixels. Each can be found once."""
    found = sorted(found, key=lambda each: -each.score)
    is_right, touch_score = np.zeros(len(found), bool), np.zeros(len(truth))
    is_free = np.ones(len(truth), bool)
    for index, each in enumerate(found):
        pixels = transform(np.linalg.inv(to_world), each.outline) + 0.5
        overlaps = _iou(np.r_[pixels.min(axis=0), pixels.max(axis=0)], truth)
        touch_score = np.maximum(touch_score, each.score * (overlaps > 0))
        if (overlaps * is_free >= MATCH).any():
            is_right[index] = True
            is_free[(overlaps * is_free).argmax()] = False
    return Judged(np.array([each.score for each in found]), is_right, touch_score)


def _together(pictures: list[Judged]) -> Judged:
    return Judged(*map(np.concatenate, zip(*pictures, strict=True)))


def platt(judged: Judged) -> tuple[float, float]:
    """The scale and shift of the log odds that best give the chance that a record is right."""
    odds, signs = logit(judged.score.clip(1e-6, 1 - 1e-6)), np.where(judged.is_right, 1, -1)

    def cost(line: np.ndarray) -> float:
        misfit = -log_expit(signs * (line[0] * odds + line[1])).sum()
        return float(misfit + _CAUTION * np.square(line - (1, 0)).sum() / 2)

    scale, shift = minimize(cost, np.array([1.0, 0.0])).x
    return round(float(scale), 3), round(float(shift), 3)


def _iou(box: np.ndarray, others: np.ndarray) -> np.ndarray:
    sides = np.minimum(box[2:], others[:, 2:]) - np.maximum(box[:2], others[:, :2])
    shared = sides.clip(0).prod(axis=1)
    areas = (box[2:] - box[:2]).prod() + (others[:, 2:] - others[:, :2]).prod(axis=1)
    return shared / (areas - shared)
