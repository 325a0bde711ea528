"""Augmented batches for MB-CEDN: wide views, and the close ones of its second look."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from sonar_core.filters import blur
from sonar_perception.csas.channels import CHANNELS
from sonar_perception.csas.views import Window
from sonar_train.loop import Batch
from sonar_train.samples import Crops, Sample, cut

_NARROWEST, _WIDEST = 160, 256
_BATCH_CELLS, _LEAST_BATCH, _CLOSE_SHARE = 12 * _NARROWEST**2, 6, 0.55


def view_side(samples: Sequence[Sample], stride: int, second_looks: int) -> int:
    """As much of a typical picture as fits, since its surroundings tell a rock from a target.

    Second looks show one candidate each, for which the narrowest view is enough.
    """
    wanted = 0 if second_looks else np.median([max(each.truth.shape) for each in samples])
    return stride * math.ceil(np.clip(wanted, _NARROWEST, _WIDEST) / stride)


def batch(
    crops: Crops, candidates: Sequence[tuple[Sample, Window]], rng: np.random.Generator
) -> Batch:
    """The last crop is the first again with other speckle and haze: a second pass to merge."""
    count = max(_LEAST_BATCH, _BATCH_CELLS // math.prod(crops.shape))
    drawn = [_crop(crops, candidates, rng) for _ in range(count - 1)]
    stacked, inputs = np.array([*drawn, drawn[0]]), len(CHANNELS)
    for index, crop in enumerate(stacked):
        _degrade(crop, rng, 0.9 if index in (0, count - 1) else 0.1)
    return stacked[:, :inputs], *np.split(stacked[:, inputs:], 4, axis=1), stacked[:, 3:4]


def _crop(
    crops: Crops, candidates: Sequence[tuple[Sample, Window]], rng: np.random.Generator
) -> np.ndarray:
    turn = np.pi if rng.random() < 0.5 else 0.05
    if candidates and rng.random() < _CLOSE_SHARE:
        sample, (left, top, side) = candidates[int(rng.integers(len(candidates)))]
        centre = np.array([left, top]) + side * rng.normal(0.5, 0.05, 2)
        scale = side / crops.shape[0] * np.exp(rng.normal(0, 0.15) + rng.normal(0, 0.05, 2))
        crop, axes = cut(sample, crops.shape, centre, scale, turn, 0.5, rng)
    else:
        crop, axes = crops.draw(rng, turn, enlarge=1.6, stretch=1.25)
    if rng.random() < 0.5:
        crop, axes = crop.transpose(0, 2, 1), axes[:, ::-1]
    # Hue is a bearing, with north up the rows, so it turns with the picture.
    bearings = np.linalg.inv(axes * [[1, -1], [-1, 1]]) * np.sqrt(abs(np.linalg.det(axes)))
    crop[1:3] = np.einsum("ij,jrc->irc", bearings.astype("f4"), crop[1:3]) * (rng.random() > 0.06)
    return crop


def _degrade(crop: np.ndarray, rng: np.random.Generator, haze: float) -> None:
    """Speckle multiplies, so it adds to the log. Haze is a patch that the beamformer defocused."""
    shape, seen = crop.shape[1:], crop[3] > 0
    if rng.random() < haze:
        cloud = cv2.resize(
            rng.standard_normal((3, 3), np.float32), shape[::-1], interpolation=cv2.INTER_CUBIC
        ).clip(0, 1)
        sigma = rng.uniform(1, 3)
        for plane in crop[:3]:
            plane += cloud * (blur(plane, sigma) * rng.uniform(0.4, 1) - plane)
    if rng.random() < 0.4 and seen.mean() > 0.3:  # As the crop would look if it were the picture.
        low, middle, high = np.percentile(crop[0][seen][::11], [16, 50, 84])
        crop[0] = np.clip((crop[0] - middle) * 0.7 / max(high - low, 0.2), -3.5, 3.5)
    noise = rng.standard_normal(shape, np.float32) * rng.uniform(0, 0.35) * (rng.random() < 0.4)
    crop[0] = (crop[0] + noise) * np.exp(rng.uniform(-0.25, 0.2)) + rng.uniform(-0.15, 0.15)
    crop[:3] *= seen
