"""Steele's proxy-label method: a teacher labels what nobody has, and a student learns from both."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from scipy.special import expit
from torch import nn

from sonar_core.config import FrameConfig
from sonar_core.frame import Frame
from sonar_core.inference import ModelCard, tiled
from sonar_core.readers import open_source
from sonar_core.readers.source import Source
from sonar_perception.geohazard.channels import LAYERS, network_input
from sonar_perception.geohazard.segmenter import SHIPPED
from sonar_train import simulated_geohazards
from sonar_train.config import ProxyConfig
from sonar_train.export import export, stored_weights
from sonar_train.folder import Item
from sonar_train.loop import Batch, predict, segmentation_loss
from sonar_train.networks.fast_unet import FastUNet
from sonar_train.networks.paper_unet import PaperStudent, Teacher
from sonar_train.run import Run
from sonar_train.samples import Crops, Sample, to_batch

_TEACHER_STEPS, _TEACHER_CELLS = 600, 75_000
_STUDENTS = {"fast": ((160, 160), 3000, 150_000, 2e-3), "paper": ((224, 448), 1500, 100_000, 1e-3)}
"""The largest crop, the steps, the cells in a batch, and the learning rate."""
_STUDENT_MIRROR = 0.12
"""Where a survey's shadows all fall one way, that is worth learning."""
_TILE = 512


class GeohazardTask:
    name = "geohazard"

    def __init__(self, config: ProxyConfig, items: Sequence[Item], frames: FrameConfig) -> None:
        self.config = config
        self.teacher: nn.Module | None = None
        """That of the last training, if it had anything to label."""
        if config.layers == "auto":
            firsts = [next(open_source(item.path, frames).frames()).layers.keys() for item in items]
            layers = [name for name in LAYERS if all(name in each for each in firsts)]
        else:
            layers = [name for name in LAYERS if config.layers in (name, "both")]
        seen = simulated_geohazards.CHANNELS if config.student == "fast" else ["blurred_intensity"]
        self._names = [*seen, *layers]

    def frames(self, source: Source) -> Iterator[Frame]:
        return source.frames()

    def channels(self, frame: Frame) -> np.ndarray:
        """What the teacher sees, then what the student sees."""
        return network_input(frame, ["amplitude", *self._names])

    def train(self, samples: Sequence[Sample], run: Run, path: Path) -> None:
        labelled = [each for each in samples if each.item.mask]
        proxies = self.label([each for each in samples if not each.item.mask], labelled, run)
        self.train_student(labelled, proxies, run, path)

    def train_student(
        self, labelled: list[Sample], proxies: list[Sample], run: Run, path: Path
    ) -> None:
        shape, steps, cells, rate = _STUDENTS[self.config.student]
        student = self._student()
        sets = [Crops(each, shape, student.stride) for each in (labelled, proxies) if each]
        sets[-1].shape = sets[0].shape
        batch = partial(self._batch, sets, cells, np.s_[1:], _STUDENT_MIRROR)
        run.stage("student", student, batch, segmentation_loss, steps, rate)
        cells_m = [each.resolution_m for each in labelled]
        recipe: dict[str, str | int | float] = {
            "student": self.config.student,
            "labelled_frames": len(labelled),
            "proxy_labelled_frames": len(proxies),
            "teacher": Path(self.config.vgg).name if proxies else "none",
            "effort": run.config.effort,
        }
        card = ModelCard(
            self.name,
            self._names,
            [min(cells_m) / 1.3, max(cells_m) * 1.3],
            0.4,
            student.stride,
            recipe,
        )
        export(nn.Sequential(student, nn.Sigmoid()), card, path)

    def _student(self) -> nn.Module:
        if self.config.student == "paper":
            return PaperStudent(len(self._names))
        student, weights = FastUNet(len(self._names)), stored_weights(SHIPPED)
        stem = weights["down.0.0.0.weight"]
        added = torch.zeros(len(stem), len(self._names) - stem.shape[1], *stem.shape[2:])
        weights["down.0.0.0.weight"] = torch.cat([stem, added], 1)
        for name in (
            "head.0.weight",
            "head.0.bias",
        ):  # Masks do not say where boulders' centres are.
            weights[name] = weights[name][:4]
        student.load_state_dict(weights, strict=False)
        return student

    def label(self, unlabelled: list[Sample], labelled: list[Sample], run: Run) -> list[Sample]:
        if not unlabelled:
            return []
        self.teacher = teacher = Teacher(self.config.vgg)
        batch = partial(
            self._batch,
            [Crops(labelled, (128, 128), teacher.stride)],
            _TEACHER_CELLS,
            np.s_[:1],
            0.5,
        )
        run.stage("teacher", teacher, batch, segmentation_loss, _TEACHER_STEPS, 1e-3)
        proxies = []
        with run.progress("proxy labels") as show:
            for each in unlabelled:
                truth, confidence = proxy_labels(
                    teach(teacher, each.channels[:1]), self.config.proxy_threshold
                )
                weight = (
                    each.weight
                    if self.config.unweighted
                    else each.weight * confidence.astype(np.float16)
                )
                proxies.append(each._replace(truth=truth.astype(np.float16), weight=weight))
                show(len(proxies) / len(unlabelled))
        return proxies

    def _batch(
        self,
        sets: Sequence[Crops],
        cells: int,
        used: slice,
        mirror: float,
        rng: np.random.Generator,
    ) -> Batch:
        """A third of the crops have true labels, however few those are."""
        crops = []
        for index in range(max(2, round(cells / np.prod(sets[0].shape)))):
            crop, axes = sets[-1 if index % 3 else 0].draw(rng, mirror=mirror)
            for plane, name in zip(crop, ["amplitude", *self._names], strict=False):
                if name == "look":
                    plane *= np.sign(axes[1, 1])
                elif name.endswith(("amplitude", "intensity")):
                    plane[:] = (plane * np.exp(rng.uniform(-0.2, 0.2)) + rng.uniform(-0.3, 0.3)) * (
                        plane != 0
                    )
            crops.append(crop)
        inputs, truth, weight = to_batch(crops)
        return inputs[:, used], truth, weight


def proxy_labels(probability: np.ndarray, threshold: float) -> tuple[np.ndarray, np.ndarray]:
    """The labels, and the teacher's confidence in each."""
    hazard = probability >= threshold
    return hazard, np.where(hazard, probability, 1 - probability)


def teach(teacher: nn.Module, channels: np.ndarray) -> np.ndarray:
    """The teacher's probabilities for (1, rows, columns)."""

    def run(tile: np.ndarray) -> np.ndarray:
        return expit(predict(teacher, tile[None].astype(np.float32))[0])

    return tiled(run, channels, Teacher.stride, _TILE)[0]
