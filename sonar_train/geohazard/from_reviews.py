"""The proxy-label method for a reviewed survey: reviews are true labels, and the rest has none."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import nn

from sonar_core.inference import Model, tiled
from sonar_core.report.page import Section
from sonar_perception.geohazard import channels
from sonar_perception.geohazard.segmenter import SHIPPED
from sonar_train import report
from sonar_train.export import export
from sonar_train.geohazard.crops import PLACES, Atlas, spliced
from sonar_train.geohazard.draws import Draws
from sonar_train.geohazard.held_out import gain
from sonar_train.geohazard.losses import loss
from sonar_train.geohazard.proxy import proxy_labels
from sonar_train.geohazard.review_patches import Patch, patches
from sonar_train.geohazard.reviews import ReviewedSurvey
from sonar_train.loop import DEVICE, Batch, predict
from sonar_train.networks.fast_unet import FastUNet
from sonar_train.run import Run
from sonar_train.stored import load_stored

_TEACHER_STEPS, _STUDENT_STEPS, _RATE = 400, 500, 1e-3
_CROP, _CROPS, _TILE = (128, 128), 10, 512
_NEAR_REVIEW, _SPLICED, _MIRRORED = 0.5, 0.7, 0.12
"""Shares of the crops."""
_TRUE_WEIGHT, _SHIPPED_WEIGHT = 3.0, 0.5
_SUSPECT, _LIKELY, _SURE = 0.4, 0.5, 0.97
"""Probabilities of a hazard."""
_EDGE = np.ones((7, 7), np.uint8)
_SCALE_RANGE = 1.3


class Labels(NamedTuple):
    """(rows, columns) arrays."""

    hazard: np.ndarray
    centres: np.ndarray
    weight: np.ndarray


class _Example(NamedTuple):
    planes: list[np.ndarray]
    """The channels, then the labels."""
    focus: np.ndarray


def train(survey: ReviewedSurvey, run: Run, path: Path) -> dict[str, object]:
    """Writes the model and its report, and gives the headline figures."""
    learned, held_out = survey.split(run.config.seed)
    labelled, unlabelled = patches(survey, learned, run.config.seed)
    cells_m = [each.resolution_m for each in labelled]
    network = FastUNet(len(channels.SHIPPED), outputs=2)
    load_stored(network, SHIPPED)
    for name, labels, steps in (
        ("teacher", _from_shipped, _TEACHER_STEPS),
        ("student", _from_teacher, _STUDENT_STEPS),
    ):
        near_reviews = [_example(network, labels, each) for each in labelled]
        anywhere = [_example(network, labels, each) for each in unlabelled]
        batch = _Batches(near_reviews, anywhere)
        run.stage(name, network, batch, loss, steps, _RATE, muon=True, replay=True)

    recipe: dict[str, str | int | float] = {"reviews": len(learned), "effort": run.config.effort}
    range_m = [min(cells_m) / _SCALE_RANGE, max(cells_m) * _SCALE_RANGE]
    card = replace(Model(SHIPPED).card, resolution_m=range_m, threshold=_LIKELY, recipe=recipe)
    model, trial = nn.Sequential(network, nn.Sigmoid()), run.folder / "trial.onnx"
    export(model, card, trial)
    gained = gain(survey, held_out, trial)
    recipe["verdict"] = gained.verdict
    export(model, card, path)
    facts = {"Reviews learned from": len(learned), **gained.facts()}
    text = "Before is what the survey's own model found. The new model never saw these reviews."
    report.write(path, run, [Section("On held-out reviews", text, facts)])
    run.finish()
    return facts


def _from_shipped(probability: np.ndarray, centres: np.ndarray) -> Labels:
    """Only where it has no doubt, since its errors are to be unlearned."""
    sure, suspect = probability > _SURE, _widened(probability > _SUSPECT)
    return Labels(sure, sure * centres, np.where(sure, _SHIPPED_WEIGHT, ~suspect))


def _from_teacher(probability: np.ndarray, centres: np.ndarray) -> Labels:
    """An object that the teacher is nowhere sure of stays open: a student would grow sure of it."""
    hazard, confidence = proxy_labels(probability, _LIKELY)
    _, objects = cv2.connectedComponents(hazard.view(np.uint8))
    doubtful = hazard & ~np.isin(objects, np.unique(objects[probability > _SURE]))
    return Labels(hazard, hazard * centres, confidence * ~_widened(doubtful))


def _widened(mask: np.ndarray) -> np.ndarray:
    return cv2.dilate(mask.view(np.uint8), _EDGE) > 0


def _example(network: FastUNet, label: Callable[..., Labels], patch: Patch) -> _Example:
    """With the reviews where there are any, and the network's own labels elsewhere."""

    def run(tile: np.ndarray) -> np.ndarray:
        return predict(nn.Sequential(network, nn.Sigmoid()), tile[None].astype(np.float32))[0]

    probability, centres = tiled(run, patch.channels, network.stride, _TILE)
    # Whoever accepts an outcrop says nothing of the sand between its rocks.
    is_known = (patch.weight > 0) & ~(patch.is_loose & (probability < _LIKELY))
    true = Labels(patch.hazard, patch.centres, _TRUE_WEIGHT * patch.weight)
    labels = (
        (np.where(is_known, reviewed, proxy) * patch.valid).astype(np.float16)
        for reviewed, proxy in zip(true, label(probability, centres), strict=True)
    )
    return _Example([*patch.channels, *labels], patch.focus)


class _Batches:
    """Each call gives the input, then the labels."""

    def __init__(self, near_reviews: Sequence[_Example], anywhere: Sequence[_Example]) -> None:
        self._atlas = Atlas([each.planes for each in (*near_reviews, *anywhere)], DEVICE)
        rng, places = np.random.default_rng(0), []
        # An outcrop is drawn more often than a boulder, but far less than its area would have it.
        odds = np.array([len(each.focus) for each in near_reviews]) ** 0.25
        for number in rng.choice(len(odds), round(_NEAR_REVIEW * PLACES), p=odds / odds.sum()):
            column, row = rng.choice(near_reviews[number].focus)
            places.append((number, *((row, column) + rng.uniform(-0.35, 0.35, 2) * _CROP)))
        for number in rng.integers(len(anywhere), size=PLACES - len(places)):
            middle = rng.random(2) * anywhere[number].planes[0].shape
            places.append((len(near_reviews) + number, *middle))
        self._places = torch.tensor(np.array(places), dtype=torch.float32, device=DEVICE)

    def __call__(self, _: np.random.Generator) -> Batch:
        places = self._places[Draws(2 * _CROPS, self._atlas.device).indices(PLACES)]
        planes, mirror = self._atlas.cut(places, _CROP, _MIRRORED)
        planes[:, channels.SHIPPED.index("look")] *= mirror
        crops, inputs = spliced(planes, _SPLICED), len(channels.SHIPPED)
        return crops[:, :inputs], *crops[:, inputs:].split(1, dim=1)
