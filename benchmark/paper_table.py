"""Steele's table in simulation: four channel sets, with and without weights, in five folds."""

from collections.abc import Iterator
from itertools import product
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

CELL_M, SIDE, COARSER = 0.1, 96, 4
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


def table(folder: Path, effort: float = 0.12) -> Iterator[dict]:
    """Each fold's teacher labels for all eight of its students."""
    write_survey(folder, lines=5, tiles=40, labelled=16)
    items, frames, scores = read_folder(folder), FrameConfig(), {}
    tasks = {name: GeohazardTask(ProxyConfig("paper", name), items, frames) for name in LAYERS}
    samples = {
        name: read_samples(items, frames, task.frames, task.channels, lambda _: None)
        for name, task in tasks.items()
    }
    for fold, lines in enumerate(evaluation.folds(items, 5)):
        kept = {
            name: [each for each in own if each.item.line not in lines]
            for name, own in samples.items()
        }
        true = {name: [each for each in own if each.item.mask] for name, own in kept.items()}
        rest = {name: [each for each in own if not each.item.mask] for name, own in kept.items()}
        run = Run(folder / "teacher", TrainingConfig(2 * effort), fold)
        opinions = tasks["none"].opinions(true["none"], rest["none"], run)
        for name, weighted in product(LAYERS, (False, True)):
            task = GeohazardTask(ProxyConfig("paper", name, unweighted=not weighted), items, frames)
            model = folder / "student.onnx"
            run = Run(model, TrainingConfig(effort), (fold, name, weighted))
            task.train_student(true[name], rest[name], opinions, run, model)
            tested = [item for item in items if item.line in lines]
            confusion = evaluation.score(evaluation.SEGMENTERS["geohazard"](model), tested, frames)
            scores.setdefault((name, weighted), []).append(round(confusion.mean_iou, 3))
    for (name, weighted), folds in scores.items():
        yield {
            "case": "the paper's table",
            "data": "simulated",
            "layers": name,
            "weights": weighted,
            "mean_iou": round(float(np.mean(folds)), 3),
            "folds": folds,
        }
