"""Several passes over one place, fused on the grid of the first."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from sonar_core.detection import Detection
from sonar_core.filters import resize
from sonar_core.frame import Frame
from sonar_perception.csas import detectors
from sonar_perception.csas.alignment import Alignment
from sonar_perception.csas.config import SaliencyConfig
from sonar_perception.csas.targets import find_targets
from sonar_perception.csas.texture import warped


class Result(NamedTuple):
    """On the reference's grid."""

    saliency: np.ndarray
    """(rows, columns) float32, 0 to 1."""
    mask: np.ndarray
    detections: list[Detection]


class Saliency:
    def __init__(self, config: SaliencyConfig | None = None) -> None:
        self.config = config or SaliencyConfig()

    def evidence(self, frame: Frame) -> np.ndarray:
        """(rows, columns, 2): weighted log odds of a target, and the weight."""
        coverage = frame.layers.get("coverage", np.ones((1, 1), np.float32))
        weight = resize(coverage, frame.grid.shape) * frame.valid
        return np.dstack([logit(detectors.fused(frame).clip(0.01, 0.99)) * weight, weight])


class Scene:
    def __init__(
        self, saliency: Saliency, reference: Frame, evidence: np.ndarray | None = None
    ) -> None:
        self.reference, self._config = reference, saliency.config
        self._total = saliency.evidence(reference) if evidence is None else evidence.copy()

    def add(self, evidence: np.ndarray, alignment: Alignment) -> None:
        """A pass that did not align is left out."""
        if alignment.accepted:
            self._total += warped(evidence, alignment.flow)

    def result(self) -> Result:
        odds, weight = self._total[..., 0], self._total[..., 1]
        saliency = expit(odds / np.maximum(weight, 1e-6)) * (weight > 1e-6)
        return Result(
            saliency, *find_targets(saliency, self.reference.grid, self._config.threshold)
        )
