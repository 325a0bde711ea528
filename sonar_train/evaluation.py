"""Masks against the truth, with pixels pooled. This file does not import torch."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sonar_core.config import FrameConfig
from sonar_core.errors import InputError, reading
from sonar_core.readers import open_source
from sonar_core.readers.source import Source
from sonar_perception.csas.config import SaliencyConfig
from sonar_perception.csas.saliency import Saliency
from sonar_perception.csas.scene import Scene
from sonar_perception.geohazard.config import GeohazardConfig
from sonar_perception.geohazard.detector import Detector
from sonar_perception.geohazard.line import scan
from sonar_train.boxes import boxes_round, filled, has_boxes
from sonar_train.folder import Item, read_mask, shows_no_seabed

Segment = Callable[[Source], np.ndarray]


def _geohazards(model: Path | None) -> Segment:
    detector = Detector(GeohazardConfig(model=str(model or ""), no_targets=True))
    return lambda source: np.asarray(scan(source, detector).mask) > 0


def _targets(model: Path | None) -> Segment:
    saliency = Saliency(SaliencyConfig(model=str(model or "")))
    return lambda source: Scene(saliency, source.whole()).result().mask


SEGMENTERS = {"geohazard": _geohazards, "saliency": _targets}
"""What each command would give for an image, with a model or with the shipped one."""


class Confusion(NamedTuple):
    neither: int
    missed: int
    false: int
    both: int

    @classmethod
    def of(cls, found: np.ndarray, truth: np.ndarray) -> "Confusion":
        return cls(*np.bincount((2 * found + truth).ravel(), minlength=4).tolist())

    @classmethod
    def pooled(cls, parts: Iterable["Confusion"]) -> "Confusion":
        return cls(*map(sum, zip(*parts, strict=True)))

    @property
    def iou(self) -> float:
        """Of the marked class."""
        return self.both / max(self.both + self.missed + self.false, 1)

    @property
    def mean_iou(self) -> float:
        return (self.iou + self.neither / max(self.neither + self.missed + self.false, 1)) / 2

    def figures(self) -> dict[str, float]:
        return {"mean_iou": round(self.mean_iou, 3), "class_iou": round(self.iou, 3)}


def compare(
    segment: Segment, items: Iterable[Item], config: FrameConfig
) -> Iterator[tuple[Item, np.ndarray, np.ndarray]]:
    """Each labelled item, the mask that `segment` gives it, and the true one."""
    for item in items:
        if item.mask:
            source = open_source(item.path, config)
            if source.pixels is None:
                raise InputError(f"{item.mask}: only an image can have a mask")
            truth = read_mask(item.mask, source.pixels.shape)
            try:
                with reading(item.path):
                    found = segment(source)
            except InputError as error:
                if not shows_no_seabed(error):
                    raise
                found = np.zeros_like(truth)
            if has_boxes(item.mask):  # Boxes can judge only boxes.
                found = filled(boxes_round(found), found.shape)
            yield item, found, truth


def score(segment: Segment, items: Iterable[Item], config: FrameConfig) -> Confusion:
    return Confusion.pooled(
        Confusion.of(found, truth) for _, found, truth in compare(segment, items, config)
    )


def folds(items: list[Item], count: int) -> list[set[str]]:
    """The lines that each fold holds out."""
    lines = sorted({item.line for item in items if item.mask})
    if count and not 2 <= count <= len(lines):
        raise InputError(
            f"folds must be from 2 to the number of labelled lines, which is {len(lines)}"
        )
    return [set(lines[index::count]) for index in range(count)]
