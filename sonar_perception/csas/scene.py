"""Several passes over one place, fused on the grid of the first."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from sonar_core.detection import Detection
from sonar_core.frame import Frame
from sonar_perception.csas.alignment import Alignment
from sonar_perception.csas.saliency import Saliency
from sonar_perception.csas.targets import find_targets
from sonar_perception.csas.texture import warped


class Result(NamedTuple):
    """On the reference's grid."""

    saliency: np.ndarray
    """(rows, columns) float32, 0 to 1."""
    mask: np.ndarray
    detections: list[Detection]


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
