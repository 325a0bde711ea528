"""Trains the paper's network: one branch on masks, the other on weak detectors."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from scipy.special import expit
from torch.nn import functional

from sonar_core.errors import InputError
from sonar_core.filters import resize
from sonar_core.frame import Frame
from sonar_core.inference import ModelCard
from sonar_core.readers.source import Source
from sonar_perception.csas import detectors, maps
from sonar_perception.targets.finder import TASK
from sonar_train.boxes import has_boxes
from sonar_train.config import MbCednConfig
from sonar_train.export import export
from sonar_train.loop import predict
from sonar_train.paper_saliency import batches
from sonar_train.paper_saliency.crops import Crops
from sonar_train.paper_saliency.network import OUTPUTS, MbCedn
from sonar_train.paper_saliency.weak_labels import Opinions, fuse
from sonar_train.run import Run
from sonar_train.samples import Sample

_ROUND_STEPS = (1000, 3000)
"""Between rounds, the branch's own output replaces the least reliable detector's."""
_RATE, _RIDGE, _THRESHOLD = 3e-3, 1e-6, 0.5
_INPUTS = len(maps.CHANNELS)


class PaperSaliencyTask:
    name = TASK

    def __init__(self, config: MbCednConfig) -> None:
        self.config = config

    def frames(self, source: Source) -> Iterator[Frame]:
        yield maps.shrunk(source.whole(), self.config.side)

    def channels(self, frame: Frame) -> np.ndarray:
        """The network's input, then the weak detectors' maps."""
        opinions = [detectors.detect(frame, name) for name in detectors.DETECTORS]
        return np.concatenate([maps.network_input(frame), opinions])

    def train(self, samples: Iterable[Sample], run: Run, path: Path) -> None:
        network = MbCedn(_INPUTS, self.config.width, self.config.fold)
        if self.config.start != "random":
            network.encoder.start_from(self.config.start, self.config.fold)
        opinions, learned = [], []
        for each in samples:
            if has_boxes(each.item.mask):
                raise InputError(f"{each.item.mask}: boxes need --start shipped, and others masks")
            opinions.append(Opinions.of(each.channels[0], list(each.channels[_INPUTS:])))
            # Two planes after the input take the weak labels and their confidence.
            learned.append(each._replace(channels=each.channels[: _INPUTS + 2].copy()))
        masked = [e if e.item.mask else e._replace(weight=0 * e.weight) for e in learned]
        side = batches.view_side(learned, network.stride)
        crops = Crops(masked, side)

        least_reliable = None
        for number, steps in enumerate(_ROUND_STEPS, 1):
            if least_reliable is not None:
                for sample, opinion in zip(learned, opinions, strict=True):
                    own = _unsupervised_map(network, sample, side)
                    opinion.votes[:, least_reliable] = opinion.means(own)
            least_reliable = _label_weakly(learned, opinions)
            batch, loss = partial(batches.batch, crops), partial(_loss, network)
            run.stage(f"round {number}", network, batch, loss, steps, _RATE, muon=True)

        cells_m = [each.resolution_m for each in learned]
        recipe = {"network": "MB-CEDN", **vars(self.config), "start": Path(self.config.start).name}
        recipe |= {"images": len(learned), "crop": side, "effort": run.config.effort}
        resolutions_m = [min(cells_m), max(cells_m)]
        card = ModelCard(TASK, maps.CHANNELS, resolutions_m, _THRESHOLD, network.stride, recipe)
        export(network, card, path)


def _label_weakly(samples: Sequence[Sample], opinions: Sequence[Opinions]) -> int:
    """Fills each sample's last two planes, and gives the least reliable detector."""
    planes, reliability = fuse(opinions)
    for sample, own in zip(samples, planes, strict=True):
        sample.channels[_INPUTS:] = [resize(e, sample.truth.shape) * sample.weight for e in own]
    return int(reliability.argmin())


def _unsupervised_map(network: MbCedn, sample: Sample, side: int) -> np.ndarray:
    channels = sample.channels[:_INPUTS].astype(np.float32)
    outputs = maps.in_squares(lambda crop: predict(network, crop[None])[0], channels, side)
    return expit(outputs[OUTPUTS.index("unsupervised")])


def _loss(
    network: MbCedn,
    outputs: torch.Tensor,
    weak: torch.Tensor,
    confidence: torch.Tensor,
    truth: torch.Tensor,
    weight: torch.Tensor,
) -> torch.Tensor:
    """Cross-entropy for each branch and for their merging, and the square of the weights."""
    saliency, supervised, unsupervised = outputs.split(1, 1)
    entropy = functional.binary_cross_entropy_with_logits
    return (
        entropy(saliency, truth, weight)
        + entropy(supervised, truth, weight)
        + entropy(unsupervised, weak, confidence)
        + _RIDGE * sum(each.square().sum() for each in network.parameters())
    )
