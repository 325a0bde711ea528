"""Several passes over one place, fused on the grid of the first."""

from typing import NamedTuple

import cv2
import numpy as np
from scipy.special import expit

from sonar_core.amplitude import level
from sonar_core.detection import Detection
from sonar_core.filters import resize
from sonar_core.frame import Frame
from sonar_perception.csas.alignment import Alignment
from sonar_perception.csas.saliency import Evidence, Saliency
from sonar_perception.csas.targets import BY_DETECTORS, ONE_LOOK, WITH_ASPECT, find_targets
from sonar_perception.csas.texture import cells

_TOGETHER = 0.85
"""The weight of the passes' echoes taken together, beside that of their separate opinions."""


class Result(NamedTuple):
    """On the reference's grid."""

    saliency: np.ndarray
    """(rows, columns) float32, 0 to 1."""
    mask: np.ndarray
    detections: list[Detection]


class Scene:
    def __init__(
        self, saliency: Saliency, reference: Frame, evidence: Evidence | None = None
    ) -> None:
        self.reference, self._saliency, self._passes = reference, saliency, 1
        self._total = (evidence or saliency.evidence(reference)).planes.copy()

    def add(self, evidence: Evidence, alignment: Alignment) -> None:
        """A pass that did not align is left out."""
        if alignment.accepted:
            self._total += _warped(evidence, alignment.flow, self._total[0].shape)
            self._passes += 1

    def result(self) -> Result:
        total, weight = self._total[:2]
        odds = total / np.maximum(weight, 1e-9)
        rule = BY_DETECTORS
        if self._saliency.model:
            rule = WITH_ASPECT if self._total[4:].any() else ONE_LOOK
        if self._passes > 1 and rule is WITH_ASPECT:
            odds += _TOGETHER * (self._saliency.odds(self._together())[0] - odds)
        grid = self.reference.grid
        saliency = resize(np.where(weight > 1e-9, expit(odds), np.float32(0)), grid.shape)
        return Result(
            saliency, *find_targets(saliency, grid, self._saliency.config.threshold, rule)
        )

    def _together(self) -> Frame:
        """Arcs of a circle that each show part of a target add up to a fuller aperture."""
        heard, power, east, north = self._total[2:]
        valid, grid = heard > 1e-6, self.reference.grid
        amplitude = level(np.sqrt(power / np.maximum(heard, 1e-6)), valid)
        aspect = np.dstack([east, north]) / np.maximum(power, 1e-9)[..., None]
        cell_m = grid.resolution_m * grid.shape[0] / len(heard)
        layers = {"aspect": aspect, "coverage": np.minimum(heard, 1)}
        return Frame(
            grid._replace(resolution_m=cell_m, shape=heard.shape),
            amplitude,
            valid,
            valid,
            layers=layers,
        )


def _warped(evidence: Evidence, flow: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """The planes on the reference's own, with their aspects turned as the pass is."""
    there = cv2.resize(flow, shape[::-1]) + (cells(shape) + 0.5) * _scale(flow.shape, shape)
    places = there * _scale(evidence.planes.shape[1:], evidence.shape) - np.float32(0.5)
    planes = np.array([cv2.remap(each, places, None, cv2.INTER_LINEAR) for each in evidence.planes])
    turn = np.angle(complex(*(there[:, -1] - there[:, 0]).mean(axis=0)))
    turned = (planes[4] + 1j * planes[5]) * np.exp(1j * turn)
    planes[4:] = turned.real, turned.imag
    return planes


def _scale(shape: tuple[int, ...], other: tuple[int, ...]) -> np.ndarray:
    return np.array([shape[1] / other[1], shape[0] / other[0]], np.float32)
