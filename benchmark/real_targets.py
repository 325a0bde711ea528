"""The shipped saliency model on real pictures that it was not trained on."""

import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmark.alignment import Pair, frame_of
from benchmark.common import data
from sonar_core.config import FrameConfig
from sonar_core.filters import masked_resize
from sonar_core.frame import Frame
from sonar_core.readers import open_source
from sonar_perception.csas.alignment import Aligner
from sonar_perception.csas.saliency import Saliency
from sonar_perception.csas.scene import Scene
from sonar_perception.csas.texture import warped
from sonar_sim import warps
from sonar_sim.patch import Label
from sonar_sim.receiver import random_display, random_picture
from sonar_sim.scenes import target_scene
from sonar_train.config import MbCednConfig, TrainingConfig
from sonar_train.evaluation import SEGMENTERS, score
from sonar_train.folder import read_folder
from sonar_train.run import Run
from sonar_train.saliency import SaliencyTask
from sonar_train.samples import read_samples

BOXES = {
    "xtf/scotsman-iver2.xtf": (0.42, 0.27, 0.70, 0.69),
    "xtf/Demowreck.xtf": (0.55, 0.31, 0.80, 0.74),
    "scenes/hisas_wreck.jpg": (0.26, 0.08, 0.51, 1.0),
    "scenes/aircraft_channel1.jpg": (0.22, 0.68, 0.49, 0.78),
}
"""Model-labelled: left, top, right and bottom, as shares of the picture or mosaic."""
CUT_OUT = np.s_[25:165, 62:128]
CROP = 160


def whole(name: str) -> Frame:
    return open_source(
        data(name), FrameConfig(resolution=0 if name.endswith(".xtf") else 0.02)
    ).whole()


def top_detections(frames: dict[str, Frame], saliency: Saliency) -> Iterator[dict]:
    for name, frame in frames.items():
        found, row = Scene(saliency, frame).result().detections, {"case": name, "data": "real"}
        if name in BOXES:
            at = frame.grid.to_cells(found[0].pose[:2]) / frame.grid.shape[::-1] if found else -1
            row["top_is_the_target"] = bool(
                np.all((BOXES[name][:2] <= np.ones(2) * at) & (np.ones(2) * at <= BOXES[name][2:]))
            )
        yield row | {"detections": len(found)}


def cut_out(saliency: Saliency) -> Iterator[dict]:
    first, second = (
        open_source(data(f"circular_sas/cutout_20k_mic{n}.npz")).whole() for n in (1, 2)
    )
    flow = warps.random_flow(np.random.default_rng(0), len(first.valid), 6, 0.05, 1.0)
    seen = warped(first.valid.astype("f4"), flow) > 0.99
    moved = Frame(
        first.grid,
        warped(first.amplitude, flow) * seen,
        seen,
        seen,
        layers={name: warped(each, flow) for name, each in first.layers.items()},
    )
    target = np.zeros(seen.shape, "f4")
    target[CUT_OUT] = 1
    target, alignment, scene = (
        warped(target, flow) > 0.5,
        Aligner().align(moved, second),
        Scene(saliency, moved),
    )
    scene.add(saliency.evidence(second), alignment)
    _, mask, found = scene.result()
    error = Pair(moved, second, flow).error(alignment.flow, target)
    yield {
        "case": "cut-out",
        "data": "real",
        "accepted": alignment.accepted,
        "error_on_target": round(error, 2),
        "detections": len(found),
        "covered": round(float(mask[target].mean()), 2),
    }


def _crop(frame: Frame, centre: np.ndarray, side: float) -> Frame:
    side = min(side, *frame.grid.shape)
    left, top = np.clip(centre - side / 2, 0, np.array(frame.grid.shape[::-1]) - side).astype(int)
    window = np.s_[top : top + int(side), left : left + int(side)]
    return frame_of(masked_resize(frame.amplitude[window], frame.valid[window], (CROP, CROP))[0])


def crops(frames: dict[str, Frame], saliency: Saliency) -> Iterator[dict]:
    rng, sets = np.random.default_rng(0), {}
    for name, frame in frames.items():
        size = np.array(frame.grid.shape[::-1])
        low, high = np.reshape(BOXES.get(name, (-9, -9, -9, -9)), (2, 2)) * size
        for _ in range(10 * (name in BOXES)):
            side = (high - low).max() * rng.uniform(1.1, 1.8)
            sets.setdefault(("real", "target"), []).append(
                _crop(frame, (low + high) / 2 + rng.normal(0, 0.04 * side, 2), side)
            )
        bare = []
        while len(bare) < 12:
            side = size.min() * rng.uniform(0.12, 0.3)
            centre = rng.uniform(side / 2, size - side / 2)
            clear = (np.abs(centre - (low + high) / 2) > 0.65 * (high - low) + side / 2).any()
            bare += (
                [crop] if clear and (crop := _crop(frame, centre, side)).valid.mean() > 0.9 else []
            )
        sets.setdefault(("real", "bare"), []).extend(bare)
    for seed in range(5_000_000, 5_000_400):
        scene = target_scene(seed, CROP, empty=seed % 5 == 0)
        wreck = np.argwhere(np.isin(scene.label, (Label.VESSEL, Label.AIRCRAFT)))
        if seed % 5 == 0 or (len(wreck) and np.ptp(wreck, axis=0).max() > 0.4 * CROP):
            picture = frame_of(
                random_display(random_picture(scene.power, rng), rng) + np.float32(1e-3)
            )
            sets.setdefault(("simulated", "target" if len(wreck) else "bare"), []).append(picture)
    for (kind, content), pictures in sorted(sets.items()):
        flagged = np.mean([bool(Scene(saliency, each).result().detections) for each in pictures])
        yield {
            "case": f"crops, {content}",
            "data": kind,
            "crops": len(pictures),
            "flagged": round(float(flagged), 2),
        }


def river(effort: float = 1) -> Iterator[dict]:
    """Every fourth pass is held out, and the tiles of one target-free site."""
    items, config = read_folder(data("river_target")), FrameConfig(resolution=0.03)
    seconds = {each: _second(each.path.stem) for each in items}
    starts = sorted(
        {
            s
            for s in seconds.values()
            if s and not any(0 < s - t <= 3 for t in seconds.values() if t)
        }
    )
    test = [
        each
        for each, s in seconds.items()
        if (np.searchsorted(starts, s, "right") % 4 == 0 if s else each.path.stem.startswith("7_"))
    ]
    task = SaliencyTask(MbCednConfig())
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder) / "model.onnx"
        samples = read_samples(
            [each for each in items if each not in test],
            config,
            task.frames,
            task.channels,
            lambda _: None,
        )
        task.train(samples, Run(model, TrainingConfig(effort), ""), model)
        yield {
            "case": "river",
            "data": "real",
            "tiles": len(test),
            **score(SEGMENTERS["saliency"](model), test, config).figures(),
        }


def _second(name: str) -> int:
    stamp = re.search(r"\d{8}(\d\d)(\d\d)(\d\d)", name)
    return int(np.dot([int(each) for each in stamp.groups()], (3600, 60, 1))) if stamp else 0


def shipped(saliency: Saliency) -> Iterator[dict]:
    frames = {name: whole(name) for name in (*BOXES, "scenes/sassed_19.png")}
    yield from cut_out(saliency)
    yield from top_detections(frames, saliency)
    yield from crops(frames, saliency)
