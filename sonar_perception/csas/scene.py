"""Several passes over one place, fused on the grid of the first."""

from typing import NamedTuple

import cv2
import numpy as np

from sonar_core.amplitude import level
from sonar_core.aperture import SINGLE_LOOK, aspect_of, coverage_of, has_aperture
from sonar_core.filters import resize
from sonar_core.frame import Frame
from sonar_perception.csas.alignment import Alignment
from sonar_perception.csas.saliency import Saliency
from sonar_perception.csas.texture import cells
from sonar_perception.targets.picture import Result, finest_view

_UNHEARD = 1e-6


class Echoes(NamedTuple):
    """What one pass brings to a scene: (rows, columns) planes that add up over passes."""

    coverage: np.ndarray
    power: np.ndarray
    """Weighted by the coverage."""
    east: np.ndarray
    """With `north`, the aspect as a vector, weighted by the power."""
    north: np.ndarray

    @classmethod
    def of(cls, frame: Frame) -> "Echoes":
        """On cells no finer than the search needs."""
        view = finest_view(frame)
        coverage = coverage_of(view) * view.valid
        power = coverage * np.square(view.amplitude)
        return cls(coverage, power, *(aspect_of(view) * power))


class Scene:
    """Arcs of a circle that each show part of a target add up to a fuller aperture."""

    def __init__(self, saliency: Saliency, reference: Frame) -> None:
        self.reference, self._saliency = reference, saliency
        self._total: Echoes | None = None

    def add(self, frame: Frame, alignment: Alignment) -> None:
        """A pass that did not align is left out."""
        if alignment.accepted:
            total = self._total or Echoes.of(self.reference)
            added = _warped(frame, alignment.flow, total.power.shape)
            self._total = Echoes(*np.add(total, added))

    def result(self) -> Result:
        if self._total is None:
            return self._saliency.find(self.reference)
        saliency, mask, detections = self._saliency.find(self._together(self._total))
        shape = self.reference.grid.shape
        return Result(resize(saliency, shape), resize(mask.astype("f4"), shape) > 0.5, detections)

    def _together(self, total: Echoes) -> Frame:
        valid, grid = total.coverage > _UNHEARD, self.reference.grid
        amplitude = level(np.sqrt(total.power / np.maximum(total.coverage, _UNHEARD)), valid)
        layers = {}
        if has_aperture(self.reference):
            power = np.maximum(total.power, _UNHEARD**2)
            layers["aspect"] = np.dstack([total.east / power, total.north / power])
            layers["coverage"] = total.coverage.clip(SINGLE_LOOK, 1)
        cell_m = grid.resolution_m * max(grid.shape) / max(valid.shape)
        own = grid.centred(grid.centre, cell_m, valid.shape)
        return Frame(own, amplitude, valid, valid, layers=layers)


def _warped(frame: Frame, flow: np.ndarray, shape: tuple[int, ...]) -> Echoes:
    """A pass's echoes on planes of that shape, which cover the reference as `flow` does."""
    echoes = Echoes.of(frame)
    pixels = cv2.resize(flow, shape[::-1]) + (cells(shape) + 0.5) * _scale(flow.shape, shape)
    places = pixels * _scale(echoes.power.shape, frame.grid.shape) - np.float32(0.5)
    moved = Echoes(*(cv2.remap(each, places, None, cv2.INTER_LINEAR) for each in echoes))
    turn = np.angle(complex(*(pixels[:, -1] - pixels[:, 0]).mean(axis=0)))
    aspect = (moved.east + 1j * moved.north) * np.complex64(np.exp(1j * turn))
    return moved._replace(east=aspect.real, north=aspect.imag)


def _scale(shape: tuple[int, ...], other: tuple[int, ...]) -> np.ndarray:
    return np.array([shape[1] / other[1], shape[0] / other[0]], np.float32)
