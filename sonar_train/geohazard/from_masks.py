"""Steele's proxy-label method: a teacher labels what nobody has, and a student learns from both."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from sonar_core.config import FrameConfig
from sonar_core.frame import LAYERS, Frame
from sonar_core.inference import ModelCard
from sonar_core.readers import open_source
from sonar_core.readers.source import Source
from sonar_perception.geohazard import channels
from sonar_perception.geohazard.segmenter import SHIPPED
from sonar_train.config import ProxyConfig
from sonar_train.export import export
from sonar_train.folder import Item
from sonar_train.geohazard.mask_batches import MaskBatches, crop_shape
from sonar_train.geohazard.proxy import calibrated_threshold, probability, proxy_labels
from sonar_train.loop import segmentation_loss
from sonar_train.networks.fast_unet import Committee, FastUNet, FineUNet
from sonar_train.networks.paper_unet import PaperStudent, Teacher
from sonar_train.run import Run
from sonar_train.samples import Sample, with_seabed
from sonar_train.stored import stored_weights


class Recipe(NamedTuple):
    largest_crop: tuple[int, int]
    steps: int
    cells: int
    """In a batch."""
    rate: float
    mirrored: float = 0.12
    """The share of crops that are flipped across the track. Shadows usually fall one way."""


_RECIPES = {
    "teacher": Recipe((128, 128), 600, 75_000, 1e-3, mirrored=0.5),
    "fast": Recipe((160, 288), 2400, 150_000, 2e-3),
    "fine": Recipe((128, 128), 3000, 66_000, 3e-3),
    "paper": Recipe((224, 448), 1500, 100_000, 1e-3),
}
_STUDENTS = {"pair": ("fast", "fine"), "fast": ("fast",), "paper": ("paper",)}
_ASSISTANT_SHARE = 0.15
"""Of a student's steps."""
_PAPER_CHANNEL, _SHARP_CHANNEL = "blurred_intensity", "linear_amplitude"
_TEACHER_PLANE, _STUDENT_PLANES = np.s_[:1], np.s_[1:]
_SCALE_RANGE = 1.3


class GeohazardTask:
    name = "geohazard"

    def __init__(self, config: ProxyConfig, items: Sequence[Item], frames: FrameConfig) -> None:
        self.config = config
        self.recipes = dict(_RECIPES)
        self.teacher: nn.Module | None = None
        """That of the last training, if it had anything to label."""
        if config.layers == "auto":
            sources = (open_source(item.path, frames) for item in items)
            firsts = (next(with_seabed(self.frames, each), None) for each in sources)
            held = [each.layers.keys() for each in firsts if each]
            layers = [name for name in LAYERS if all(name in each for each in held)]
        else:
            layers = [name for name in LAYERS if config.layers in (name, "both")]
        self._is_paper = config.student == "paper"
        self._teacher_sees = _PAPER_CHANNEL if self._is_paper else _SHARP_CHANNEL
        seen = [_PAPER_CHANNEL] if self._is_paper else [*channels.SHIPPED, _SHARP_CHANNEL]
        self._names = [*seen, *layers]

    def frames(self, source: Source) -> Iterator[Frame]:
        return source.stretches()

    def channels(self, frame: Frame) -> np.ndarray:
        """What the teacher sees, then what the student sees."""
        return channels.network_input(frame, [self._teacher_sees, *self._names])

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

        ImageNet knows no sonar, so the student's own networks, briefly trained, vote too.
        """
        if not unlabelled:
            return []
        self.teacher = self._fit("teacher", "teacher", labelled, [], 1, run)
        voters: list[tuple[nn.Module, slice]] = [(self.teacher, _TEACHER_PLANE)]
        for kind in () if self._is_paper else _STUDENTS[self.config.student]:
            assistant = self._fit(f"{kind} assistant", kind, labelled, [], _ASSISTANT_SHARE, run)
            voters.append((assistant, _STUDENT_PLANES))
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
            [self._fit(f"{k} student", k, labelled, proxies, 1, run) for k in kinds]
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
            [min(cells_m) / _SCALE_RANGE, max(cells_m) * _SCALE_RANGE],
            calibrated_threshold(student, unlabelled, opinions),
            student.stride,
            recipe,
        )
        export(student, card, path)

    def _network(self, kind: str) -> nn.Module:
        match kind:
            case "teacher":
                return Teacher(self.config.vgg)
            case "paper":
                return PaperStudent(len(self._names))
            case "fine":
                return FineUNet(len(self._names))
        return _from_shipped(len(self._names))

    def _fit(
        self,
        name: str,
        kind: str,
        labelled: list[Sample],
        proxies: list[Sample],
        share: float,
        run: Run,
    ) -> nn.Module:
        recipe, network = self.recipes[kind], self._network(kind)
        seen = {channel: index for index, channel in enumerate(self._names, 1)}
        batch = MaskBatches(
            labelled,
            proxies,
            {self._teacher_sees: 0} if kind == "teacher" else seen,
            crop_shape(labelled, recipe.largest_crop, network.stride),
            recipe.cells,
            recipe.mirrored,
        )
        steps = round(share * recipe.steps)
        run.stage(
            name, network, batch, segmentation_loss, steps, recipe.rate, muon=True, replay=True
        )
        return network


def _from_shipped(inputs: int) -> FastUNet:
    """It takes no notice of further inputs yet. It has no map of centres, which masks lack."""
    weights = stored_weights(SHIPPED)
    stem = weights["down.0.0.0.weight"]
    added = torch.zeros(len(stem), inputs - stem.shape[1], *stem.shape[2:])
    weights["down.0.0.0.weight"] = torch.cat([stem, added], 1)
    for name in ("head.0.weight", "head.0.bias"):
        weights[name] = weights[name][: FastUNet.BLOCK**2]
    network = FastUNet(inputs)
    network.load_state_dict(weights)
    return network
