"""Makes a record's score the probability that it lies on a boulder or on rock."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit
from torch import nn

from sonar_core.detection import Region
from sonar_perception.geohazard.config import GeohazardConfig
from sonar_perception.geohazard.objects import Evidence, Maps, blobs, is_outcrop, objects
from sonar_train.geohazard.simulated import Scenes
from sonar_train.loop import predict

_MIN_OVERLAP = 0.3
"""The share of a record that must lie on a hazard, or next to one, for it to be right."""
_NEXT_TO = np.ones((3, 3), np.uint8)
_BATCH = 50
_BOULDER_CROWDING = 8
"""The score is for seabed with fewer boulders than the training scenes have, by this factor."""
_CAUTION = 1.0
"""Pulls the fit towards the network's own odds, in case the records are few."""
_OWN_ODDS = Evidence(log_odds=1)


class Judged(NamedTuple):
    evidence: np.ndarray
    """(records, parts of `Evidence`)."""
    is_right: np.ndarray
    counts: np.ndarray
    """How many records of a survey each one stands for."""

    def misfit(self, weights: np.ndarray) -> float:
        """The negative log likelihood of the verdicts."""
        signs = np.where(self.is_right, 1, -1)
        return float(-self.counts @ log_expit(signs * (self.evidence @ weights)))

    def weights(self) -> list[float]:
        """By logistic regression."""

        def cost(weights: np.ndarray) -> float:
            return self.misfit(weights) + _CAUTION * np.square(weights - _OWN_ODDS).sum() / 2

        return minimize(cost, np.array(_OWN_ODDS, float)).x.round(3).tolist()


def judge(network: nn.Module, scenes: Scenes, pictures: int, threshold: float) -> Judged:
    """The records of so many new views. `network` gives log odds."""
    batches = range(-(-pictures // _BATCH))
    rows = [each for _ in batches for each in _records(network, scenes, threshold)]
    table = np.reshape(rows, (-1, len(Evidence._fields) + 2))
    return Judged(table[:, :-2], table[:, -2] > 0, table[:, -1])


def _records(network: nn.Module, scenes: Scenes, threshold: float) -> Iterator[tuple[float, ...]]:
    views = scenes.views(_BATCH)
    outputs = expit(predict(network, views.channels())) * views.valid.cpu().numpy()[:, None]
    hazards = (views.hazard > 0.5).cpu().numpy()
    for output, hazard, cell_m in zip(
        outputs, hazards, views.resolution_m.flatten().tolist(), strict=True
    ):
        maps = Maps(*output)
        for blob in blobs(maps, threshold):
            for region in objects(blob, maps, GeohazardConfig.max_boulder_m / cell_m):
                evidence, right = Evidence.of(region, maps.hazard, cell_m), is_right(region, hazard)
                yield *evidence, right, stands_for(region, cell_m, right)


def stands_for(region: Region, cell_m: float, right: bool) -> float:
    """How many records of a survey a simulated one stands for."""
    return 1 / _BOULDER_CROWDING if right and not is_outcrop(region, cell_m) else 1


def is_right(region: Region, truth: np.ndarray) -> bool:
    """`truth` is (rows, columns) bool."""
    near = cv2.dilate(truth.view(np.uint8), _NEXT_TO)
    return bool(near[region.window][region.mask].mean() >= _MIN_OVERLAP)
