"""Supervision by fusion: what the unsupervised branch learns from, in place of masks."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from skimage.segmentation import slic

from sonar_core.filters import resize
from sonar_train.paper_saliency.glad import glad

_SIDE, _LEAST_SIDE, _SUPERPIXEL = 96, 16, 5
_COMPACTNESS, _AGREES = 0.15, 0.5
_LEAST_TRUST = 0.25
"""In an image on which the detectors disagree."""
_NOISE_FLOOR = 0.02
"""Of a map, so that two that are nearly blank agree."""


class Opinions(NamedTuple):
    superpixels: np.ndarray
    """(rows, columns) int16, at most _SIDE a side."""
    votes: np.ndarray
    """(superpixels, detectors): each detector's mean saliency."""

    @classmethod
    def of(cls, intensity: np.ndarray, maps: Sequence[np.ndarray]) -> "Opinions":
        zoom = _SIDE / max(intensity.shape)
        rows, columns = (max(_LEAST_SIDE, round(side * zoom)) for side in intensity.shape)
        small = resize(intensity.astype(np.float32), (rows, columns))
        count = small.size // _SUPERPIXEL**2
        labels = slic(small, count, _COMPACTNESS, max_num_iter=3, start_label=0, channel_axis=None)
        blank = cls(labels.astype(np.int16), np.empty(0))
        return blank._replace(votes=np.transpose([blank.means(each) for each in maps]))

    def means(self, saliency: np.ndarray) -> np.ndarray:
        labels = self.superpixels.ravel()
        small = resize(saliency.astype(np.float32), self.superpixels.shape)
        return np.bincount(labels, small.ravel()) / np.maximum(np.bincount(labels), 1)


def fuse(opinions: Sequence[Opinions]) -> tuple[list[np.ndarray], np.ndarray]:
    """Each image's (2, rows, columns) target and confidence, and each detector's reliability.

    The paper's two cross-entropies, on the local and the global fusion, are one on their mean.
    """
    agreement = np.array([_agreement(each.votes) for each in opinions])
    overall = glad((agreement > _AGREES).astype(float))
    # A detector that agrees with the others where they are trusted is reliable.
    reliability = _shares(overall.ability * agreement.mean(axis=0))
    image_confidence = overall.ease * (_LEAST_TRUST + overall.truth)
    planes = []
    for each, confidence in zip(opinions, image_confidence / image_confidence.max(), strict=True):
        local = glad(each.votes)
        target = each.votes @ (_shares(local.ability) + reliability) / 2
        own = np.array([target, confidence * local.ease / local.ease.max()], np.float32)
        planes.append(own[:, each.superpixels])
    return planes, reliability


def _agreement(votes: np.ndarray) -> np.ndarray:
    """1 less the normalised L1 distance of each map from the mean map."""
    mean = votes.mean(axis=1, keepdims=True)
    total = (votes + mean + _NOISE_FLOOR).sum(axis=0)
    return 1 - np.abs(votes - mean).sum(axis=0) / total


def _shares(ability: np.ndarray) -> np.ndarray:
    positive = np.maximum(ability, 1e-3)
    return positive / positive.sum()
