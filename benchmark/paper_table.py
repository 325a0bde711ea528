"""Steele's table in simulation: four channel sets, with and without weights, in five folds."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import yaml
from PIL import Image

from sonar_core.config import FrameConfig
from sonar_core.filters import blur, resize
from sonar_core.writers.files import write_png
from sonar_sim.receiver import random_picture
from sonar_sim.scenes import random_scene
from sonar_train import evaluation
from sonar_train.config import ProxyConfig, TrainingConfig
from sonar_train.folder import read_folder
from sonar_train.geohazard.from_masks import GeohazardTask
from sonar_train.run import Run
from sonar_train.samples import read_samples

CELL_M, SIDE, COARSER, FOLDS = 0.1, 96, 4, 5
LAYERS = ("none", "bathymetry", "vertical_uncertainty", "both")


def write_survey(
    folder: Path, lines: int, tiles: int, labelled: int, first_seed: int = 4_000_000
) -> None:
    """A training folder. The first `labelled` tiles of each line have masks."""
    for line, tile in np.ndindex(lines, tiles):
        seed, name = first_seed + line * tiles + tile, f"line{line}_tile{tile}"
        scene, rng = random_scene(seed, SIDE, CELL_M), np.random.default_rng(seed)
        amplitude = random_picture(scene.power, rng)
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


def fold_scores(folder: Path, fold: int, effort: float) -> dict[tuple[str, bool], float]:
    """Mean IoU by layers and weighting. One teacher labels for all eight students."""
    items, frames = read_folder(folder), FrameConfig()
    held_out = evaluation.folds(items, FOLDS)[fold]
    tested = [each for each in items if each.line in held_out]
    items = [each for each in items if each.line not in held_out]
    scores, opinions = {}, None
    for layers in LAYERS:
        task = GeohazardTask(ProxyConfig("paper", layers), items, frames)
        samples = read_samples(items, frames, task.frames, task.channels, lambda _: None)
        labelled = [each for each in samples if each.item.mask]
        unlabelled = [each for each in samples if not each.item.mask]
        model = folder / f"fold {fold}.onnx"
        if opinions is None:
            run = Run(model, TrainingConfig(effort, fold), "teacher")
            opinions = task.opinions(labelled, unlabelled, run)
        for weighted in (False, True):
            task.config = replace(task.config, unweighted=not weighted)
            run = Run(model, TrainingConfig(effort, fold), task.config)
            task.train_student(labelled, unlabelled, opinions, run, model)
            confusion = evaluation.score(evaluation.SEGMENTERS["geohazard"](model), tested, frames)
            scores[layers, weighted] = round(confusion.mean_iou, 3)
    return scores


def run(effort: float = 1) -> Iterator[dict]:
    with tempfile.TemporaryDirectory() as folder:
        write_survey(Path(folder), lines=FOLDS, tiles=40, labelled=16)
        folds = [fold_scores(Path(folder), fold, effort) for fold in range(FOLDS)]
    for layers, weighted in folds[0]:
        scores = [each[layers, weighted] for each in folds]
        yield {
            "case": "the paper's table",
            "data": "simulated",
            "layers": layers,
            "weights": weighted,
            "mean_iou": round(float(np.mean(scores)), 3),
            "folds": scores,
        }
