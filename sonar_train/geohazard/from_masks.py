"""Steele's proxy-label method: a teacher labels what nobody has, and a student learns from both."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import nn

from sonar_core.config import FrameConfig
from sonar_core.frame import LAYERS, Frame
from sonar_core.inference import ModelCard
from sonar_core.readers import open_source
from sonar_core.readers.source import Source
from sonar_perception.geohazard.channels import network_input
from sonar_perception.geohazard.segmenter import SHIPPED
from sonar_train.config import ProxyConfig
from sonar_train.export import export, stored_weights
from sonar_train.folder import Item
from sonar_train.geohazard import simulated
from sonar_train.geohazard.proxy import calibrated_threshold, probability, proxy_labels
from sonar_train.loop import Batch, segmentation_loss
from sonar_train.networks.fast_unet import Committee, FastUNet, FineUNet
from sonar_train.networks.paper_unet import PaperStudent, Teacher
from sonar_train.run import Run
from sonar_train.samples import Crops, Sample, spliced, to_batch, with_seabed

_TEACHER_STEPS, _TEACHER_CELLS = 600, 75_000
_TEACHER_SEES = "linear_amplitude"
_STUDENT_SEES = ["linear_amplitude", *simulated.CHANNELS[1:]]
"""The shipped network's channels, but for its stretched contrast: one survey has one sonar."""
_STUDENTS = {"pair": ("fast", "fine"), "fast": ("fast",), "paper": ("paper",)}
_RECIPES = {
    "fast": ((160, 288), 2400, 150_000, 2e-3),
    "fine": ((128, 128), 3000, 66_000, 3e-3),
    "paper": ((224, 448), 1500, 100_000, 1e-3),
}
"""The largest crop, the steps, the cells in a batch, and the learning rate."""
_STUDENT_MIRROR = 0.12
"""Where a survey's shadows all fall one way, that is worth learning."""
_SPLICED, _ASSISTANT_SHARE = 0.6, 0.15


class GeohazardTask:
    name = "geohazard"

    def __init__(self, config: ProxyConfig, items: Sequence[Item], frames: FrameConfig) -> None:
        self.config = config
        self.teacher: nn.Module | None = None
        """That of the last training, if it had anything to label."""
        if config.layers == "auto":
            sources = (open_source(item.path, frames) for item in items)
            firsts = (next(with_seabed(self.frames, each), None) for each in sources)
            held = [each.layers.keys() for each in firsts if each]
            layers = [name for name in LAYERS if all(name in each for each in held)]
        else:
            layers = [name for name in LAYERS if config.layers in (name, "both")]
        seen = _STUDENT_SEES if config.student != "paper" else ["blurred_intensity"]
        self._names = [*seen, *layers]

    def frames(self, source: Source) -> Iterator[Frame]:
        return source.stretches()

    def channels(self, frame: Frame) -> np.ndarray:
        """What the teacher sees, then what the student sees."""
        return network_input(frame, [_TEACHER_SEES, *self._names])

    def train(self, samples: Sequence[Sample], run: Run, path: Path) -> None:
        labelled, unlabelled = (
            [s for s in samples if bool(s.item.mask) == own] for own in (True, False)
        )
        opinions = self.opinions(labelled, unlabelled, run)
        self.train_student(labelled, unlabelled, opinions, run, path)

    def opinions(
        self, labelled: list[Sample], unlabelled: list[Sample], run: Run
    ) -> list[np.ndarray]:
        """The probability of a hazard in each unlabelled frame.

        ImageNet knows no sonar, so the student's own networks, briefly trained, have a say too.
        """
        if not unlabelled:
            return []
        self.teacher = teacher = Teacher(self.config.vgg)
        crops = [Crops(labelled, (128, 128), teacher.stride)]
        batch = partial(self._batch, crops, _TEACHER_CELLS, np.s_[:1], 0.5)
        run.stage("teacher", teacher, batch, segmentation_loss, _TEACHER_STEPS, 1e-3, muon=True)
        voters: list[tuple[nn.Module, slice]] = [(teacher, np.s_[:1])]
        for kind in _STUDENTS[self.config.student] if self.config.student != "paper" else ():
            assistant = self._fit(f"{kind} assistant", kind, [labelled], _ASSISTANT_SHARE, run)
            voters.append((assistant, np.s_[1:]))
        opinions = []
        with run.progress("proxy labels") as show:
            for each in unlabelled:
                votes = [
                    probability(Committee([network]), each.channels[used])
                    for network, used in voters
                ]
                opinions.append(np.mean(votes, axis=0).astype(np.float16))
                show(len(opinions) / len(unlabelled))
        return opinions

    def train_student(
        self,
        labelled: list[Sample],
        unlabelled: list[Sample],
        opinions: list[np.ndarray],
        run: Run,
        path: Path,
    ) -> None:
        proxies = []
        for each, opinion in zip(unlabelled, opinions, strict=True):
            truth, confidence = proxy_labels(opinion, self.config.proxy_threshold)
            weight = each.weight if self.config.unweighted else each.weight * confidence
            proxies.append(each._replace(truth=truth.astype(np.float16), weight=weight))
        kinds = _STUDENTS[self.config.student]
        student = Committee(
            [self._fit(f"{k} student", k, [labelled, proxies], 1, run) for k in kinds]
        )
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
            calibrated_threshold(student, unlabelled, opinions),
            student.stride,
            recipe,
        )
        export(student, card, path)

    def _network(self, kind: str) -> nn.Module:
        if kind != "fast":
            return (PaperStudent if kind == "paper" else FineUNet)(len(self._names))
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

    def _fit(
        self, name: str, kind: str, samples: list[list[Sample]], share: float, run: Run
    ) -> nn.Module:
        shape, steps, cells, rate = _RECIPES[kind]
        student = self._network(kind)
        sets = [Crops(each, shape, student.stride) for each in samples if each]
        sets[-1].shape = sets[0].shape
        batch = partial(self._batch, sets, cells, np.s_[1:], _STUDENT_MIRROR)
        run.stage(name, student, batch, segmentation_loss, round(share * steps), rate, muon=True)
        return student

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
        for _ in range(max(2, round(cells / np.prod(sets[0].shape)))):
            crop = self._crop(sets[0 if rng.random() < 1 / 3 else -1], mirror, rng)
            if rng.random() < _SPLICED:
                crop = spliced(
                    crop, self._crop(sets[int(rng.integers(len(sets)))], mirror, rng), rng
                )
            crops.append(crop)
        inputs, truth, weight = to_batch(crops)
        return inputs[:, used], truth, weight

    def _crop(self, crops: Crops, mirror: float, rng: np.random.Generator) -> np.ndarray:
        crop, axes = crops.draw(rng, mirror=mirror)
        speckle = (
            rng.standard_normal(crops.shape, np.float32) * rng.uniform(0, 0.15) * rng.integers(2)
        )
        for plane, name in zip(crop, [_TEACHER_SEES, *self._names], strict=False):
            if name == "look":
                plane *= np.sign(axes[1, 1])
            elif name.endswith(("amplitude", "intensity")):
                gain, offset = np.exp(rng.uniform(-0.2, 0.2)), rng.uniform(-0.3, 0.3)
                plane[:] = (plane * gain + offset + speckle) * (crop[-1] > 0)
        return crop
