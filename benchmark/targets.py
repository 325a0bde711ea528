"""Saliency on simulated circular-SAS scenes, with the paper's measures."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from benchmark.common import data
from sonar_core.detection import Detection
from sonar_core.frame import Frame
from sonar_core.grid import Grid
from sonar_perception.csas import detectors
from sonar_perception.csas.alignment import Aligner, Alignment
from sonar_perception.csas.config import SaliencyConfig
from sonar_perception.csas.saliency import Saliency
from sonar_perception.csas.scene import Result, Scene
from sonar_perception.csas.targets import find_targets
from sonar_sim import circular, circular_scenes
from sonar_sim.patch import Label
from sonar_train.config import TrainingConfig
from sonar_train.run import Run
from sonar_train.shipped_saliency import shipped_task, simulated_samples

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
        scene.add(saliency.evidence(frame), alignment)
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
    config = SaliencyConfig(model=model)
    runs = {f"{count} passes": (0, count, cases) for count in range(1, 6)}
    runs |= {
        f"3 passes, {name}": (output, 3, cases)
        for name, output in (("supervised", 2), ("unsupervised", 3), ("both", 4))
    }
    grey = [
        each._replace(
            passes=[replace(f, layers={"coverage": f.layers["coverage"]}) for f in each.passes]
        )
        for each in cases
    ]
    runs["3 passes, reflectivity only"] = (0, 3, grey)
    for name, (output, count, tested) in runs.items():
        saliency = Saliency(config, output)
        yield {
            "method": f"MB-CEDN, {name}",
            **measures([fuse(saliency, each, count) for each in tested], tested),
        }


def class_left_out(
    cases: list[Case], folder: Path, scenes: int = 600, effort: float = 0.15
) -> Iterator[dict]:
    """Two short runs from nothing, one of which never sees an aircraft, tested on the aircraft."""
    task = shipped_task("random")
    aircraft = [each for each in cases if (each.label == Label.AIRCRAFT).any()]
    every = list(simulated_samples(task, data("scenes").parent, range(scenes)))
    for left_out in ("", Label.AIRCRAFT.name):
        samples = [each for each in every if left_out not in each.item.line.split()]
        task.train(
            samples, Run(model := folder / "short.onnx", TrainingConfig(effort), left_out), model
        )
        saliency = Saliency(SaliencyConfig(model=str(model)))
        figures = measures([fuse(saliency, each, 3) for each in aircraft], aircraft)
        yield {
            "method": f"a short run, {'without' if left_out else 'with'} aircraft",
            "scenes": len(aircraft),
            **figures,
        }
