"""Proxy labels, and the threshold of a student that has learned from them."""

import numpy as np

from sonar_core.inference import tiled
from sonar_train.loop import predict
from sonar_train.networks.fast_unet import Committee
from sonar_train.samples import Sample

_TILE, _THRESHOLD = 512, 0.5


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
    some = slice(None, None, 1 + len(unlabelled) // 100)
    own = [probability(student, s.channels[1:])[s.weight > 0][::7] for s in unlabelled[some]]
    likely = [
        (p >= 0.5)[s.weight > 0][::7] for p, s in zip(opinions[some], unlabelled[some], strict=True)
    ]
    if not own or not (share := np.concatenate(likely).mean()):
        return _THRESHOLD
    return round(float(np.clip(np.quantile(np.concatenate(own), 1 - share), _THRESHOLD, 0.9)), 2)
