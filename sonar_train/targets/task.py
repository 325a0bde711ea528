"""Teaches the shipped target network a user's own targets, from masks or boxes."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from sonar_core.frame import Frame
from sonar_core.readers.source import Source
from sonar_perception.targets.finder import SHIPPED, TASK
from sonar_perception.targets.picture import finest_view
from sonar_train.boxes import boxes_round, has_boxes, read_boxes
from sonar_train.run import Run
from sonar_train.samples import Sample
from sonar_train.stored import load_stored
from sonar_train.targets import picture
from sonar_train.targets.crops import Library
from sonar_train.targets.export import Recipe, export_targets
from sonar_train.targets.loss import loss
from sonar_train.targets.network import TargetNetwork
from sonar_train.targets.picture import Known, Picture
from sonar_train.targets.teacher import with_proxy_masks

_BOX_STEPS, _STEPS, _RATE, _TRUNK_RATE_SHARE = 400, 1500, 6e-4, 0.3
_SHARES = {"targets": 0.7, "seabed": 0.25, "unlabelled": 0.05}
_SEABEDS = {"seabed": 1.0}
_EXAMPLE_BATCHES = 2
_GAP_SHARE = 0.04
"""Of a picture's side. Parts of a mask that lie this near each other are one target."""


class TargetTask:
    name = TASK

    def frames(self, source: Source) -> Iterator[Frame]:
        yield finest_view(source.whole())

    def channels(self, frame: Frame) -> np.ndarray:
        return picture.bare(frame).planes.transpose(2, 0, 1)

    def train(self, samples: Sequence[Sample], run: Run, path: Path) -> None:
        network, pictures = TargetNetwork(), [_picture(each) for each in samples]
        load_stored(network, SHIPPED)
        boxed = sum(each.known == Known.BOXES for each in pictures)
        if boxed:
            _learn("boxes", network, _library(pictures), _BOX_STEPS, run)
            pictures = [with_proxy_masks(network, each) for each in pictures]
        library = _library(pictures)
        _learn("masks", network, library, _STEPS, run)
        counts = {"images": len(pictures), "model_labelled_masks": boxed}
        recipe: Recipe = {"start": "shipped", "effort": run.config.effort, **counts}
        examples = library.examples(_SHARES, _SEABEDS, _EXAMPLE_BATCHES)
        export_targets(network, recipe, path, examples)


def _picture(sample: Sample) -> Picture:
    planes = np.ascontiguousarray(sample.channels.transpose(1, 2, 0), np.uint8)
    bare = Picture(planes, picture.NO_OUTLINES, Known.MASKS)
    if sample.item.mask is None:
        return bare._replace(known=Known.NOTHING)
    if has_boxes(sample.item.mask):
        size = np.tile(sample.truth.shape[::-1], 2)
        return picture.with_boxes(bare, read_boxes(sample.item.mask) * size)
    mask = sample.truth > 0.5
    gap = round(_GAP_SHARE * max(mask.shape))
    return picture.with_mask(bare, mask, boxes_round(mask, gap))


def _library(pictures: Iterable[Picture]) -> Library:
    library = Library()
    for each in pictures:
        labelled = "targets" if len(each.outlines) else "seabed"
        library.add("unlabelled" if each.known == Known.NOTHING else labelled, [each])
    return library


def _learn(name: str, network: TargetNetwork, library: Library, steps: int, run: Run) -> None:
    batch = partial(library.batch, _SHARES, _SEABEDS)
    run.stage(
        name, network, batch, loss, steps, _RATE, rate_shares={network.trunk: _TRUNK_RATE_SHARE}
    )
