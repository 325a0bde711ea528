"""Scores the target search against published boxes, and makes its score a probability."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_expit, logit

from sonar_core.config import FrameConfig
from sonar_core.pose import transform
from sonar_core.readers import open_source
from sonar_perception.targets.search import TargetSearch
from sonar_train.targets.pictures import WRECK_PIXEL_M

MATCH = 0.5
"""The IoU at which a record has found a box."""
_CAUTION = 0.3
"""Pulls the fit towards the network's own odds, since the held-out pictures are few."""


class Judged(NamedTuple):
    """Of the records of some pictures, best first within each."""

    score: np.ndarray
    is_right: np.ndarray
    touch_score: np.ndarray
    """For each true box, the best score of a record that overlaps it."""

    def figures(self, threshold: float) -> dict[str, float]:
        kept = self.score >= threshold
        right = int((self.is_right & kept).sum())
        return {
            "recall": round(right / len(self.touch_score), 3),
            "precision": round(right / max(int(kept.sum()), 1), 3),
            "touched": round(float((self.touch_score >= threshold).mean()), 3),
        }


def judge(search: TargetSearch, pictures: Iterable[tuple[Path, np.ndarray]]) -> Judged:
    scores, right, touches = [], [], []
    for path, truth in pictures:
        source = open_source(path, FrameConfig(resolution=WRECK_PIXEL_M))
        assert source.pixels
        found = [each for frame in source.stretches() for each in search.add(frame)]
        free, touched = np.ones(len(truth), bool), np.zeros(len(truth))
        for each in sorted(found + search.flush(), key=lambda each: -each.score):
            pixels = transform(np.linalg.inv(source.pixels.matrix), each.outline) + 0.5
            overlaps = _iou(np.r_[pixels.min(axis=0), pixels.max(axis=0)], truth)
            best = int((overlaps * free).argmax())
            scores.append(each.score)
            right.append(bool(free[best] and overlaps[best] >= MATCH))
            free[best] &= not right[-1]
            touched = np.maximum(touched, each.score * (overlaps > 0))
        touches += touched.tolist()
    return Judged(np.array(scores), np.array(right, bool), np.array(touches))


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
