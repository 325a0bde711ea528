"""Trains MB-CEDN: one branch on masks, the other on weak detectors, and their merging on both."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch
from scipy.special import expit
from torch.nn import functional

from sonar_core.errors import InputError
from sonar_core.filters import blur, resize
from sonar_core.frame import Frame
from sonar_core.inference import ModelCard, tiled
from sonar_core.readers.source import Source
from sonar_perception.csas import detectors
from sonar_perception.csas.channels import CHANNELS, network_input
from sonar_perception.csas.saliency import SHIPPED, shrunk
from sonar_train.config import MbCednConfig
from sonar_train.export import export, stored_weights
from sonar_train.loop import Batch, predict, segmentation_loss
from sonar_train.networks.mbcedn import OUTPUTS, MbCedn
from sonar_train.run import Run
from sonar_train.samples import Crops, Sample
from sonar_train.weak_labels import Opinions, fuse

_ROUNDS = (0.25, 0.75)
"""Shares of the steps. Between rounds, the branch's own output replaces the least reliable map."""
_STEPS, _CROP, _BATCH = 4000, (192, 192), 8
_INPUTS = len(CHANNELS)


class SaliencyTask:
    name = "saliency"

    def __init__(self, config: MbCednConfig) -> None:
        self.config = config
        self.recipe: dict[str, str | int | float] = {"network": "MB-CEDN", **vars(config)}
        self.recipe["start"] = Path(config.start).name

    def frames(self, source: Source) -> Iterator[Frame]:
        yield shrunk(source.whole(), self.config.side)

    def channels(self, frame: Frame) -> np.ndarray:
        """The network's input, then the weak detectors' maps."""
        maps = [detectors.detect(frame, name) for name in detectors.DETECTORS]
        return np.concatenate([network_input(frame), maps])

    def train(self, samples: Sequence[Sample], run: Run, path: Path) -> None:
        network = self._network()
        opinions = [
            Opinions.of(each.channels[0], list(each.channels[_INPUTS:])) for each in samples
        ]
        for number, share in enumerate(_ROUNDS, 1):
            planes, reliability = fuse(opinions)
            crops = Crops(list(map(_with_weak_labels, samples, planes)), _CROP, network.stride)
            rate = 1e-3 if self.config.start == "shipped" else 3e-3
            run.stage(
                f"round {number}",
                network,
                partial(_batch, crops),
                _loss,
                round(share * _STEPS),
                rate,
            )
            del crops  # They are as large as the samples.
            for sample, each in (
                zip(samples, opinions, strict=True) if number < len(_ROUNDS) else ()
            ):
                each.votes[:, reliability.argmin()] = each.means(_own_opinion(network, sample))
        cells_m = [each.resolution_m for each in samples]
        recipe = self.recipe | {"images": len(samples), "effort": run.config.effort}
        export(
            network,
            ModelCard(
                self.name, CHANNELS, [min(cells_m), max(cells_m)], 0.5, network.stride, recipe
            ),
            path,
        )

    def _network(self) -> MbCedn:
        network = MbCedn(_INPUTS, self.config.width, self.config.fold)
        if self.config.start == "shipped":
            try:
                network.load_state_dict(stored_weights(SHIPPED), strict=False)
            except RuntimeError:
                raise InputError(
                    "the shipped weights have width 16 and fold 2: give --start random, or a VGG16"
                ) from None
        elif self.config.start != "random":
            network.encoder.start_from(self.config.start, self.config.fold)
        return network


def _with_weak_labels(sample: Sample, planes: np.ndarray) -> Sample:
    target, confidence = (resize(each, sample.truth.shape) * sample.weight for each in planes)
    channels = np.concatenate([sample.channels[:_INPUTS], [target, confidence]], dtype=np.float16)
    return sample._replace(channels=channels, weight=sample.weight * bool(sample.item.mask))


def _own_opinion(network: MbCedn, sample: Sample) -> np.ndarray:
    channels = sample.channels[:_INPUTS].astype(np.float32)
    outputs = tiled(lambda tile: predict(network, tile[None])[0], channels, network.stride, 512)
    return expit(outputs[OUTPUTS.index("unsupervised")])


def _batch(crops: Crops, rng: np.random.Generator) -> Batch:
    """The last crop is the first again with other speckle and haze: a second pass to merge."""
    drawn = []
    for _ in range(_BATCH - 1):
        crop, axes = crops.draw(
            rng, np.pi if rng.random() < 0.5 else 0.05, enlarge=1.8, stretch=1.25
        )
        if rng.random() < 0.5 and len(crop[0]) == crop.shape[2]:
            crop, axes = crop.transpose(0, 2, 1), axes[:, ::-1]
        # Hue is a bearing, with north up the rows, so it turns with the picture.
        turn = np.linalg.inv(axes * [[1, -1], [-1, 1]]) * np.sqrt(abs(np.linalg.det(axes)))
        crop[1:3] = np.einsum("ij,jrc->irc", turn, crop[1:3]) * (rng.random() > 0.08)
        drawn.append(crop)
    stacked = np.array([*drawn, drawn[0]])
    for index, crop in enumerate(stacked):
        _degrade(crop, rng, 0.9 if index in (0, _BATCH - 1) else 0.15)
    return stacked[:, :_INPUTS], *np.split(stacked[:, _INPUTS:], 4, axis=1), stacked[:, 3:4]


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


def _loss(
    outputs: torch.Tensor,
    weak: torch.Tensor,
    confidence: torch.Tensor,
    truth: torch.Tensor,
    weight: torch.Tensor,
    coverage: torch.Tensor,
) -> torch.Tensor:
    saliency, trust, supervised, unsupervised, merged = outputs.split(1, 1)
    shares = torch.softmax((trust + coverage.clamp_min(0.01).log())[[0, -1]], 0)
    both = (shares * saliency[[0, -1]].detach()).sum(0, keepdim=True)
    # Each crop has a Dice term of its own, or a wreck would outweigh a hundred mines.
    each = sum(
        segmentation_loss(*parts) for parts in zip(saliency, truth, weight, strict=True)
    ) / len(truth)
    return (
        each
        + 0.03 * _worst_cells(saliency, truth, weight)
        + 0.5 * segmentation_loss(saliency, truth, weight)
        + 0.3 * segmentation_loss(supervised, truth, weight)
        + 0.2 * segmentation_loss(merged, truth, weight)
        + 0.2 * segmentation_loss(both, truth[:1], weight[:1])
        + 0.3 * functional.binary_cross_entropy_with_logits(unsupervised, weak, confidence)
    )


def _worst_cells(logits: torch.Tensor, truth: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
    """A scene raises an alarm, or misses its target, by its highest cells alone."""
    logits, truth, weight = (functional.avg_pool2d(each, 4) for each in (logits, truth, weight))
    clear = (functional.max_pool2d(truth, 5, 1, 2) == 0) & (weight > 0)
    false, found = (
        logits.masked_fill(~where, -30).amax((1, 2, 3)) for where in (clear, truth * weight > 0.5)
    )
    return (functional.softplus(false) + functional.softplus(-found) * (found > -30)).mean()
