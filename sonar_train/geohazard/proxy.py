"""Proxy labels, and the threshold of a student that has learned from them."""

import numpy as np

from sonar_core.inference import tiled
from sonar_train.loop import predict
from sonar_train.networks.fast_unet import Committee
from sonar_train.samples import Sample

_TILE, _THRESHOLD = 512, 0.5
_MAX_THRESHOLD = 0.9
_SAMPLES, _CELL_STRIDE = 100, 7
"""About so many frames, and every so many of their cells, set the threshold."""


def proxy_labels(probability: np.ndarray, threshold: float) -> tuple[np.ndarray, np.ndarray]:
    """The labels, and the teacher's confidence in each."""
    hazard = probability >= threshold
    return hazard, np.where(hazard, probability, 1 - probability)


def probability(network: Committee, channels: np.ndarray) -> np.ndarray:
    """(rows, columns) for (channels, rows, columns)."""

    def run(tile: np.ndarray) -> np.ndarray:
        return predict(network, tile[None].astype(np.float32))[0]

    return tiled(run, channels, network.stride, _TILE)[0]


def calibrated_threshold(
    student: Committee, unlabelled: list[Sample], opinions: list[np.ndarray]
) -> float:
    """Proxy labels from under even odds make a student mark too much. This takes that back.

    At this threshold it marks as much seabed as its teacher thought likelier than not.
    """
    some = slice(None, None, 1 + len(unlabelled) // _SAMPLES)
    own, likely = [], []
    for sample, opinion in zip(unlabelled[some], opinions[some], strict=True):
        seen = sample.weight > 0
        own.append(probability(student, sample.channels[1:])[seen][::_CELL_STRIDE])
        likely.append(opinion[seen][::_CELL_STRIDE] >= _THRESHOLD)
    if not own or not (share := np.concatenate(likely).mean()):
        return _THRESHOLD
    threshold = np.quantile(np.concatenate(own), 1 - share)
    return round(float(np.clip(threshold, _THRESHOLD, _MAX_THRESHOLD)), 2)
