"""Augmented batches for the paper's network."""

import math
from collections.abc import Sequence

import numpy as np

from sonar_perception.csas.maps import CHANNELS
from sonar_train.loop import Batch
from sonar_train.paper_saliency.crops import Crops
from sonar_train.samples import Sample

_NARROWEST, _WIDEST = 160, 256
_BATCH_CELLS, _LEAST_BATCH = 12 * _NARROWEST**2, 6
_INTENSITY, _ASPECT, _COVERAGE = 0, slice(1, 3), 3
_WITHOUT_ASPECT, _SPECKLED = 0.06, 0.4
"""Shares of the crops."""
_MAX_TURNS = (math.pi, 0.05)
_MAX_SPECKLE, _LOG_GAINS, _MAX_OFFSET = 0.35, (-0.25, 0.2), 0.15


def view_side(samples: Sequence[Sample], stride: int) -> int:
    """As much of a typical picture as fits, since its surroundings tell a rock from a target."""
    typical = np.median([max(each.truth.shape) for each in samples])
    return stride * math.ceil(np.clip(typical, _NARROWEST, _WIDEST) / stride)


def batch(crops: Crops, rng: np.random.Generator) -> Batch:
    """The input, then the weak labels, their confidence, the masks and their weight."""
    count = max(_LEAST_BATCH, _BATCH_CELLS // crops.side**2)
    stacked, inputs = np.array([_crop(crops, rng) for _ in range(count)]), len(CHANNELS)
    return stacked[:, :inputs], *np.split(stacked[:, inputs:], 4, axis=1)


def _crop(crops: Crops, rng: np.random.Generator) -> np.ndarray:
    crop, axes = crops.draw(rng, rng.choice(_MAX_TURNS))
    if rng.random() < 0.5:
        crop, axes = crop.transpose(0, 2, 1), axes[:, ::-1]
    # Hue is a bearing, with north up the rows, so it turns with the picture.
    bearings = np.linalg.inv(axes * [[1, -1], [-1, 1]]) * np.sqrt(abs(np.linalg.det(axes)))
    crop[_ASPECT] = np.einsum("ij,jrc->irc", bearings.astype("f4"), crop[_ASPECT])
    crop[_ASPECT] *= rng.random() > _WITHOUT_ASPECT

    # Speckle multiplies, so it adds to the log.
    if rng.random() < _SPECKLED:
        speckle = rng.standard_normal(crop.shape[1:], np.float32)
        crop[_INTENSITY] += speckle * rng.uniform(0, _MAX_SPECKLE)
    crop[_INTENSITY] *= np.exp(rng.uniform(*_LOG_GAINS))
    crop[_INTENSITY] += rng.uniform(-_MAX_OFFSET, _MAX_OFFSET)
    crop[_INTENSITY] *= crop[_COVERAGE] > 0
    return crop
