"""What each stage after the geohazard network earns, on scenes that it never trained on."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import torch

from benchmark import boulders
from benchmark.geohazard_scores import fresh_scenes
from sonar_core.detection import Detection
from sonar_core.frame import Frame
from sonar_perception.geohazard import channels
from sonar_perception.geohazard.config import GeohazardConfig
from sonar_perception.geohazard.objects import Evidence, blobs
from sonar_perception.geohazard.segmenter import SHIPPED, Segmenter
from sonar_perception.geohazard.splitting import split
from sonar_train.geohazard.calibration import judge
from sonar_train.geohazard.shipped import THRESHOLD
from sonar_train.networks.fast_unet import FastUNet
from sonar_train.stored import load_stored

_FIRST_SEED, _BOULDER_SCENES, _VIEWS = 3_000_000, 40, 800
SPLITTERS = {
    "by centres": lambda blob, maps: split(blob, maps.centres),
    "at necks": lambda blob, maps: split(blob),
    "not at all": lambda blob, maps: [blob],
}


def parts_of_the_score(model: Path) -> Iterator[dict]:
    """It is fitted again without each part in turn, and judged on other views."""
    network = FastUNet(len(channels.SHIPPED), outputs=2)
    load_stored(network, model)
    torch.manual_seed(_FIRST_SEED)
    both = [judge(network, fresh_scenes(), _VIEWS, THRESHOLD) for _ in range(2)]
    for left_out in ("nothing", *Evidence._fields[1:]):
        kept = np.array(Evidence._fields) != left_out
        fitted, tested = (each._replace(evidence=each.evidence * kept) for each in both)
        log_loss = tested.misfit(np.array(fitted.weights())) / tested.counts.sum()
        case = {"case": f"score without {left_out}", "data": "simulated"}
        yield case | {"log_loss": round(log_loss, 4)}


def stages(model: Path) -> Iterator[dict]:
    segmenter = Segmenter(GeohazardConfig(str(model)))
    sets = boulders.cases(_FIRST_SEED, _BOULDER_SCENES)
    tested = [each for _, cases in sets for each in cases]
    least = GeohazardConfig.min_score
    for how, min_score in (*((each, least) for each in SPLITTERS), ("by centres", 0)):
        figures = boulders.score(partial(_found, segmenter, how, min_score), tested)
        case = {"case": f"boulders split {how}, from a score of {min_score}", "data": "simulated"}
        yield case | {name: figures[name] for name in ("recall", "precision", "errors")}


def _found(segmenter: Segmenter, how: str, min_score: float, frame: Frame) -> list[Detection]:
    maps, card = segmenter.probabilities(frame), segmenter.model.card
    found = []
    for blob in blobs(maps, card.threshold):
        for region in SPLITTERS[how](blob, maps):
            evidence = Evidence.of(region, maps.hazard, frame.grid.resolution_m)
            score = evidence.probability(card.score_weights)
            found.append(region.measure(frame.grid, "boulder", score))
    return sorted((each for each in found if each.score >= min_score), key=lambda each: -each.score)


def run(model: Path = SHIPPED) -> Iterator[dict]:
    yield from parts_of_the_score(model)
    yield from stages(model)
