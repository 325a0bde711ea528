"""Trains MB-CEDN: one branch on masks, the other on weak detectors, and their merging on both."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch
from scipy.special import expit
from torch.nn import functional

from sonar_core.errors import InputError
from sonar_core.filters import resize
from sonar_core.frame import Frame
from sonar_core.inference import ModelCard
from sonar_core.readers.source import Source
from sonar_perception.csas import detectors, views
from sonar_perception.csas.channels import CHANNELS, network_input
from sonar_perception.csas.saliency import SHIPPED, shrunk
from sonar_perception.csas.views import Window
from sonar_train import saliency_batches
from sonar_train.config import MbCednConfig
from sonar_train.export import export, stored_weights
from sonar_train.loop import predict, segmentation_loss
from sonar_train.networks.mbcedn import OUTPUTS, MbCedn
from sonar_train.run import Run
from sonar_train.samples import Crops, Sample
from sonar_train.weak_labels import Opinions, fuse

_ROUNDS = (0.25, 0.75)
"""Shares of the steps. Between rounds, the branch's own output replaces the least reliable map."""
_STEPS = 4000
_WARY = 1.5
"""Log odds. The network is bolder on pictures that it has not trained on."""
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

    def train(self, samples: Iterable[Sample], run: Run, path: Path) -> None:
        network, opinions, learned = self._network(), [], []
        for each in samples:
            opinions.append(Opinions.of(each.channels[0], list(each.channels[_INPUTS:])))
            # Two planes after the input take the weak labels and their confidence.
            learned.append(each._replace(channels=each.channels[: _INPUTS + 2].copy()))
        masked = [e if e.item.mask else e._replace(weight=0 * e.weight) for e in learned]
        side = saliency_batches.view_side(learned, network.stride, self.config.second_looks)
        crops = Crops(masked, (side, side), network.stride)
        crops.shape = side, side  # Also where the pictures are narrower.
        rate, worst = 1.5e-3 if self.config.start == "shipped" else 3e-3, None
        for number, share in enumerate(_ROUNDS, 1):
            candidates = []
            for sample, opinion in zip(learned, opinions, strict=True):
                own = _outputs(network, sample, side)
                candidates += self._candidates(sample, own["saliency"])
                if worst is not None:
                    opinion.votes[:, worst] = opinion.means(expit(own["unsupervised"]))
            worst = _label_weakly(learned, opinions)
            batch = partial(saliency_batches.batch, crops, candidates)
            steps = round(share * _STEPS)
            run.stage(f"round {number}", network, batch, _loss, steps, rate, muon=True)
        cells_m = [each.resolution_m for each in learned]
        recipe = self.recipe | {"images": len(learned), "crop": side, "effort": run.config.effort}
        export(
            network,
            ModelCard(
                self.name, CHANNELS, [min(cells_m), max(cells_m)], 0.5, network.stride, recipe
            ),
            path,
        )

    def _candidates(self, sample: Sample, odds: np.ndarray) -> list[tuple[Sample, Window]]:
        """The targets, and the likeliest thing that the network takes for one."""
        if not (sample.item.mask and self.config.second_looks):
            return []
        marked = sample.truth > 0.5
        near = cv2.dilate(marked.view(np.uint8), np.ones((21, 21)))
        targets = views.candidates(np.where(marked, 9, -9), self.config.second_looks)
        decoys = views.candidates(np.where(near | (sample.weight == 0), -9, odds + _WARY), 1)
        return [(sample, each) for each in targets + decoys]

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


def _label_weakly(samples: Sequence[Sample], opinions: Sequence[Opinions]) -> int:
    """Fills each sample's last two planes, and gives the least reliable detector."""
    planes, reliability = fuse(opinions)
    for sample, own in zip(samples, planes, strict=True):
        sample.channels[_INPUTS:] = [resize(e, sample.truth.shape) * sample.weight for e in own]
    return int(reliability.argmin())


def _outputs(network: MbCedn, sample: Sample, side: int) -> dict[str, np.ndarray]:
    channels = sample.channels[:_INPUTS].astype(np.float32)
    outputs = views.Viewer(lambda crop: predict(network, crop[None])[0], side).whole(channels)
    return dict(zip(OUTPUTS, outputs, strict=True))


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
