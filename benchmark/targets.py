"""Saliency on simulated circular-SAS scenes, with the paper's measures."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from sonar_core.detection import Detection
from sonar_core.frame import Frame
from sonar_core.grid import Grid
from sonar_perception.csas import detectors
from sonar_perception.csas.alignment import Aligner, Alignment
from sonar_perception.csas.config import SaliencyConfig
from sonar_perception.csas.maps import find_targets
from sonar_perception.csas.saliency import Saliency
from sonar_perception.csas.scene import Scene
from sonar_perception.targets.picture import Result
from sonar_sim import circular, circular_scenes
from sonar_sim.patch import Label

_BETA_SQUARED = 0.3
_ASPECTS = 36
"""Each stands for its share of 100 sub-apertures."""


class Case(NamedTuple):
    passes: list[Frame]
    alignments: list[Alignment]
    label: np.ndarray

    @property
    def truth(self) -> np.ndarray:
        return self.label >= Label.VESSEL


def case(seed: int, count: int = 5) -> Case:
    """Every third scene is empty."""
    seabed, circles = circular_scenes.random_circles(seed, count, seed % 3 == 0, aspects=_ASPECTS)
    passes = [
        circular_scenes.image(seabed, each._replace(looks=100 / _ASPECTS)) for each in circles
    ]
    alignments = [Aligner().align(passes[0], each) for each in passes[1:]]
    return Case(passes, alignments, circular.truth(seabed, circles[0].grid)[0])


def fuse(saliency: Saliency, tested: Case, count: int) -> Result:
    scene = Scene(saliency, tested.passes[0])
    for frame, alignment in zip(tested.passes[1:count], tested.alignments, strict=False):
        scene.add(frame, alignment)
    return scene.result()


def measures(results: list[Result], cases: list[Case]) -> dict[str, float]:
    """Means over the scenes with a target, and the share of the empty ones with an alarm."""
    rows, alarms = [], []
    for (saliency, mask, detections), tested in zip(results, cases, strict=True):
        truth = tested.truth
        if not truth.any():
            alarms.append(bool(detections))
            continue
        both = (mask & truth).sum()
        ranked = truth.ravel()[np.argsort(-saliency.ravel(), kind="stable")]
        precision = (np.cumsum(ranked) / np.arange(1, ranked.size + 1))[ranked].mean()
        f_measure = (1 + _BETA_SQUARED) * both / (_BETA_SQUARED * truth.sum() + mask.sum())
        rows.append(
            (
                f_measure,
                _box_iou(detections, tested),
                precision,
                1 - np.abs(saliency - truth).mean(),
            )
        )
    names = ("f_measure", "box_iou", "map", "inverse_mae", "empty_alarms")
    return dict(
        zip(
            names,
            np.round([*np.mean(rows, axis=0), np.mean(alarms or [0])], 3).tolist(),
            strict=True,
        )
    )


def _box_iou(detections: list[Detection], tested: Case) -> float:
    """Of the areas that the boxes cover, so a spare box counts against it."""
    truth, grid = tested.truth, tested.passes[0].grid
    boxes = np.zeros((2, *truth.shape), bool)
    found = [
        cv2.boundingRect(grid.to_cells(each.outline).round().astype("i4")) for each in detections
    ]
    for drawn, own in zip(boxes, (found, [cv2.boundingRect(truth.view("u1"))]), strict=True):
        for x, y, width, height in own:
            drawn[y : y + height, x : x + width] = True
    return boxes.all(axis=0).sum() / boxes.any(axis=0).sum()


def classical(cases: list[Case]) -> Iterator[dict]:
    """Each detector on one pass, at the threshold that suits this test best; then their fusion."""
    for name in detectors.DETECTORS:
        maps = [(detectors.detect(each.passes[0], name), each.passes[0].grid) for each in cases]
        tries = (
            [_outlined(m, grid, level, filled) for m, grid in maps]
            for level in (0.3, 0.5, 0.8, 0.95, 0.99)
            for filled in (False, True)
        )
        yield {
            "method": name,
            **max((measures(each, cases) for each in tries), key=lambda each: each["f_measure"]),
        }
    fused = Saliency(SaliencyConfig(model="classical"))
    yield {
        "method": "classical, fused, 3 passes",
        **measures([fuse(fused, each, 3) for each in cases], cases),
    }


def _outlined(saliency: np.ndarray, grid: Grid, level: float, filled: bool) -> Result:
    """A classical detector may light only edges, so it is also tried with them filled."""
    mask, found = find_targets(saliency, grid, level)
    for each in found * filled:
        mask |= (
            cv2.fillPoly(
                np.zeros(grid.shape, "u1"), [grid.to_cells(each.outline).round().astype("i4")], 1
            )
            > 0
        )
    return Result(saliency, mask, found)


def network(cases: list[Case], model: str = "") -> Iterator[dict]:
    saliency = Saliency(SaliencyConfig(model=model))
    for count in range(1, len(cases[0].passes) + 1):
        results = [fuse(saliency, each, count) for each in cases]
        yield {"method": f"the network, {count} passes", **measures(results, cases)}
    results = [fuse(saliency, _without_aspect(each), 3) for each in cases]
    yield {"method": "the network, 3 passes without aspect", **measures(results, cases)}


def _without_aspect(tested: Case) -> Case:
    grey = [replace(each, layers={"coverage": each.layers["coverage"]}) for each in tested.passes]
    return tested._replace(passes=grey)
