"""Steele's table in simulation, made smaller: four channel sets, with and without weights."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import yaml
from PIL import Image

from sonar_core.config import FrameConfig
from sonar_core.filters import blur, resize
from sonar_core.grid import Grid
from sonar_core.pose import Pose
from sonar_core.writers.files import write_png
from sonar_sim.acoustics import speckle
from sonar_sim.config import SeabedConfig
from sonar_sim.scenes import render
from sonar_sim.seabed import Seabed
from sonar_train import evaluation
from sonar_train.config import ProxyConfig, TrainingConfig
from sonar_train.folder import read_folder
from sonar_train.geohazard.from_masks import GeohazardTask, Recipe
from sonar_train.run import Run
from sonar_train.samples import read_samples

CELL_M, SIDE, COARSER, FOLDS = 0.1, 96, 4, 2
LAYERS = ("none", "bathymetry", "vertical_uncertainty", "both")
_SITE = SeabedConfig(
    ripples=0.3,
    rock=0.04,
    rock_scale_m=0.4,
    rubble=0,
    boulders_ha=900,
    boulder_size_m=0.8,
    targets_ha=0,
)
_ALTITUDE_M, _NEAR_EDGE_M, _NOISE_POWER = 10, (12, 45), 0.03
"""As in the paper, one sonar surveys one site."""
_RECIPES = {
    "teacher": Recipe((96, 96), 300, 40_000, 1e-3, mirrored=0.5),
    "paper": Recipe((48, 48), 1000, 14_000, 4e-3),
}
_LONGER = 2
"""One student also trains this many times as long, which shows whether they had converged."""


def write_survey(
    folder: Path, lines: int, tiles: int, labelled: int, first_seed: int = 4_000_000
) -> None:
    """A training folder. The first `labelled` tiles of each line have masks."""
    for line, tile in np.ndindex(lines, tiles):
        seed, name = first_seed + line * tiles + tile, f"line{line}_tile{tile}"
        rng = np.random.default_rng(seed)
        grid = Grid(Pose(0, -rng.uniform(*_NEAR_EDGE_M)), CELL_M, (SIDE, SIDE))
        scene = render(Seabed(replace(_SITE, seed=seed)), grid, _ALTITUDE_M)
        one_look = speckle(rng, grid.shape, 1, (0.3, 0.3))
        amplitude = np.sqrt((blur(scene.power, 0.6) + _NOISE_POWER) * one_look)
        write_png(
            folder / "images" / f"{name}.png",
            (3000 * amplitude / np.median(amplitude)).clip(1, 65535).astype("u2").T,
        )
        # An interferometer's heights are noisy where the echo is weak.
        coarse = (SIDE // COARSER,) * 2
        sigma_m = 0.02 / np.sqrt(resize(blur(scene.power, 1), coarse) + 0.01)
        height_m = resize(scene.height_m, coarse) + sigma_m * rng.standard_normal(coarse)
        sidecar = {"image": f"{name}.png", "across_m": CELL_M, "along_m": CELL_M}
        for layer, values in (("bathymetry", height_m - 30), ("vertical_uncertainty", sigma_m)):
            sidecar[layer] = f"{name}_{layer}.tif"
            Image.fromarray(values.T.astype("f4")).save(folder / "images" / sidecar[layer])
        (folder / "images" / f"{name}.yaml").write_text(yaml.safe_dump(sidecar))
        if tile < labelled:
            write_png(folder / "masks" / f"{name}.png", (scene.label.T > 0).astype("u1") * 255)


class Case(NamedTuple):
    layers: str
    weights: bool
    effort: float = 1


CASES = [Case(layers, weights) for layers in LAYERS for weights in (False, True)]


def fold_scores(folder: Path, fold: int, cases: Sequence[Case]) -> Iterator[float]:
    """The mean IoU of each case. One teacher labels for all their students."""
    items, frames = read_folder(folder), FrameConfig()
    held_out = evaluation.folds(items, FOLDS)[fold]
    tested = [each for each in items if each.line in held_out]
    items = [each for each in items if each.line not in held_out]
    model, opinions = folder / f"fold {fold}.onnx", None
    for case in cases:
        config = ProxyConfig("paper", case.layers, unweighted=not case.weights)
        task = GeohazardTask(config, items, frames)
        task.recipes = _RECIPES
        samples = read_samples(items, frames, task.frames, task.channels, lambda _: None)
        labelled = [each for each in samples if each.item.mask]
        unlabelled = [each for each in samples if not each.item.mask]
        if opinions is None:
            run = Run(model, TrainingConfig(seed=fold), "teacher")
            opinions = task.opinions(labelled, unlabelled, run)
        run = Run(model, TrainingConfig(case.effort, fold), config)
        task.train_student(labelled, unlabelled, opinions, run, model)
        yield evaluation.score(evaluation.SEGMENTERS["geohazard"](model), tested, frames).mean_iou


def run() -> Iterator[dict]:
    with tempfile.TemporaryDirectory() as folder:
        write_survey(Path(folder), lines=FOLDS, tiles=120, labelled=60)
        for fold in range(FOLDS):
            cases = CASES if fold else [*CASES, Case("both", True, _LONGER)]
            for case, mean_iou in zip(cases, fold_scores(Path(folder), fold, cases), strict=True):
                row = {"case": "the paper's table", "data": "simulated", "fold": fold}
                yield row | case._asdict() | {"mean_iou": round(mean_iou, 3)}
