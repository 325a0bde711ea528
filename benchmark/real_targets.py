"""The shipped saliency model on real pictures that it was not trained on."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmark.alignment import Pair
from benchmark.common import data
from sonar_core.config import FrameConfig
from sonar_core.detection import Detection
from sonar_core.frame import Frame
from sonar_core.readers import open_source
from sonar_core.readers.source import Source
from sonar_perception.csas.alignment import Aligner
from sonar_perception.csas.saliency import Saliency
from sonar_perception.csas.scene import Scene
from sonar_perception.csas.texture import warped
from sonar_sim import warps
from sonar_train.config import TrainingConfig
from sonar_train.evaluation import SEGMENTERS, score
from sonar_train.run import Run
from sonar_train.samples import read_samples
from sonar_train.targets.calibration import judge
from sonar_train.targets.real import river_split, wreck_boxes
from sonar_train.targets.task import TargetTask

BOXES = {
    "xtf/scotsman-iver2.xtf": (0.42, 0.27, 0.70, 0.69),
    "xtf/Demowreck.xtf": (0.55, 0.31, 0.80, 0.74),
    "scenes/hisas_wreck.jpg": (0.26, 0.08, 0.51, 1.0),
    "scenes/aircraft_channel1.jpg": (0.22, 0.68, 0.49, 0.78),
}
"""Model-labelled: left, top, right and bottom, as shares of the picture or mosaic."""
CUT_OUT = np.s_[25:165, 62:128]
_BARE_M = 100


def whole(name: str) -> Frame:
    return open_source(
        data(name), FrameConfig(resolution=0 if name.endswith(".xtf") else 0.02)
    ).whole()


def top_detections(frames: dict[str, Frame], saliency: Saliency) -> Iterator[dict]:
    for name, frame in frames.items():
        found, row = Scene(saliency, frame).result().detections, {"case": name, "data": "real"}
        if name in BOXES:
            row["top_is_the_target"] = bool(found) and _lies_in(found[0], BOXES[name], frame)
        yield row | {"detections": len(found)}


def _lies_in(detection: Detection, box: tuple[float, ...], frame: Frame) -> bool:
    x, y = frame.grid.to_cells(detection.pose[:2]) / frame.grid.shape[::-1]
    left, top, right, bottom = box
    return bool(left <= x <= right and top <= y <= bottom)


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
    target = warped(target, flow) > 0.5
    alignment, scene = Aligner().align(moved, second), Scene(saliency, moved)
    scene.add(second, alignment)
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


def wrecks(saliency: Saliency, split: str = "test") -> dict:
    """The pictures that `geohazards` is measured on, through `csas`."""

    def search(source: Source) -> list[Detection]:
        return Scene(saliency, source.whole()).result().detections

    judged = judge(search, wreck_boxes(data("wrecks").parent, split).items(), from_above=True)
    return {"case": f"wrecks, {split} split", "data": "real", **judged.figures(0)}


def amid_bare_pings(saliency: Saliency, name: str = "xtf/scotsman-iver2.xtf") -> dict:
    """Its own first stretch, which has no wreck, is mirrored over and over on both sides."""
    line = whole(name)
    bare = round(BOXES[name][0] * line.grid.shape[1] * 0.6)
    added = round(_BARE_M / line.grid.resolution_m)

    def longer(plane: np.ndarray) -> np.ndarray:
        repeated = np.pad(plane[:, :bare], ((0, 0), (added, 0)), "symmetric")[:, :added]
        return np.hstack([repeated, plane, repeated])

    valid = longer(line.valid)
    long = Frame(line.grid._replace(shape=valid.shape), longer(line.amplitude), valid, valid)
    lengths = [round(each.length_m) for each in Scene(saliency, long).result().detections]
    return {"case": f"{name}, amid bare pings", "data": "real", "lengths_m": lengths}


def river(effort: float = 1) -> Iterator[dict]:
    """The shipped model, and one that goes on from it, on passes that neither learned from."""
    learned, tested = river_split(data("river_target").parent)
    config, task = FrameConfig(resolution=0.03), TargetTask()
    samples = read_samples(learned, config, task.frames, task.channels, lambda _: None)
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder) / "model.onnx"
        task.train(samples, Run(model, TrainingConfig(effort), ""), model)
        for name, path in (("shipped", None), ("trained on", model)):
            figures = score(SEGMENTERS["saliency"](path), tested, config).figures()
            yield {"case": f"river, {name}", "data": "real", "tiles": len(tested), **figures}


def shipped(saliency: Saliency) -> Iterator[dict]:
    frames = {name: whole(name) for name in (*BOXES, "scenes/sassed_19.png")}
    yield from cut_out(saliency)
    yield from top_detections(frames, saliency)
    yield amid_bare_pings(saliency)
    yield wrecks(saliency)
