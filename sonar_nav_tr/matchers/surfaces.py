"""Correlation of a view with one piece of a route at every shift, at half resolution."""

import copy
import math
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from sonar_core.grid import Grid
from sonar_core.pose import Pose, transform
from sonar_nav_tr.matchers.features import HALF, READINGS, Features
from sonar_nav_tr.matchers.pictures import sampled
from sonar_nav_tr.matchers.piece import Piece
from sonar_nav_tr.view import View

_KEPT_SPECTRA = 100
_HALF_TURN_STEPS_A_ROW, _LEAST_HALF_TURN_STEPS = 0.9, 18
"""One step of course moves the ends of the swath by under two cells."""
_POOLED_ROWS, _LEAST_OWN_SHARE = 41, 1 / 3
"""A row's noise is that of the rows round it, but at least this share of its own power."""
_LEAST_CHANCE = 0.25
"""As a share of the highest row's. A sliver of overlap would otherwise score highly."""


class Trial(NamedTuple):
    heading: int
    """The vehicle's course on the piece's grid, in steps."""
    reading: int


class Rotations:
    """A view's spectrum at any of `steps` courses, with the vehicle at cell (0, 0)."""

    def __init__(self, view: View) -> None:
        self.whole, self.view = view, view.halved()
        self._features = list(map(Features(self.view, HALF).read, READINGS))
        self.course, self.shape = view.course, np.eye(3)
        """The shape is a distortion that is taken out first, in the odometry's frame."""
        half_turn_steps = round(_HALF_TURN_STEPS_A_ROW * self.view.grid.shape[0])
        self.steps = 2 * max(half_turn_steps, _LEAST_HALF_TURN_STEPS)
        self._spectra: dict[tuple[Trial, tuple[int, int]], np.ndarray] = {}

    def reshaped(self, along: float, across: float, crab: float, shear: float) -> "Rotations":
        """The same view, stretched by these shares, and with its pings or its track turned."""
        other, vehicle = copy.copy(self), self.view.pose.matrix()
        ping = math.exp(across) * np.array([math.sin(crab), math.cos(crab), 0])
        change = np.c_[(math.exp(along), shear, 0), ping, (0, 0, 1)]
        other.shape, other._spectra = vehicle @ change @ np.linalg.inv(vehicle), {}
        east, north = other.shape[:2, :2] @ [math.cos(self.course), math.sin(self.course)]
        other.course = math.atan2(north, east)
        return other

    def correlated(self, spectrum: np.ndarray, trial: Trial) -> np.ndarray:
        """The spectrum of a correlation. A half turn only conjugates the view's own."""
        back, heading = divmod(trial.heading, self.steps // 2)
        own = self._spectrum(Trial(heading, trial.reading), (spectrum.shape[0], spectrum.shape[1]))
        return cv2.mulSpectrums(spectrum, own, 0, conjB=not back)

    def _spectrum(self, trial: Trial, torus: tuple[int, int]) -> np.ndarray:
        if (trial, torus) not in self._spectra:
            if len(self._spectra) > _KEPT_SPECTRA:
                self._spectra.clear()
            self._spectra[trial, torus] = cv2.dft(self._on_torus(trial, torus))
        return self._spectra[trial, torus]

    def _on_torus(self, trial: Trial, torus: tuple[int, int]) -> np.ndarray:
        view, cell_m = self.view, self.view.grid.resolution_m
        axes = view.pose._replace(yaw=self.course - trial.heading * math.tau / self.steps)
        outline = transform(self.shape, view.grid.corners())
        grid = Grid.around(outline, axes @ Pose(cell_m / 2, cell_m / 2), cell_m)
        to_view = np.linalg.solve(self.shape @ view.grid.matrix(), grid.matrix())
        drawn = sampled(self._features[trial.reading], to_view, grid.shape)
        column, row = grid.to_cells(view.pose[:2]).round().astype(int)
        return np.roll(_folded(drawn, torus), (-row, -column), (0, 1))


def _folded(image: np.ndarray, torus: tuple[int, int]) -> np.ndarray:
    """What lies beyond the torus is added where it wraps round to."""
    (rows, columns), folded = torus, np.zeros(torus, np.float32)
    for top, left in product(range(0, image.shape[0], rows), range(0, image.shape[1], columns)):
        part = image[top : top + rows, left : left + columns]
        folded[: part.shape[0], : part.shape[1]] += part
    return folded


class Surface:
    """The correlation of a view with a piece at every shift, for one trial."""

    def __init__(
        self, piece: Piece, query: Rotations, trial: Trial, correlation: np.ndarray
    ) -> None:
        self.piece, self.query, self.trial = piece, query, trial
        self._correlation = correlation
        # Each row is one distance between the tracks, with its own overlap and so its own chance.
        # Many rows are pooled, or the peak itself would raise it.
        columns = correlation.shape[1]
        self._mean = correlation @ np.full(columns, 1 / columns, np.float32)
        power = np.einsum("ij,ij->i", correlation, correlation)[:, None] / columns
        pooled = cv2.blur(power, (1, _POOLED_ROWS))
        chance = np.sqrt(np.maximum(pooled, _LEAST_OWN_SHARE * power))[:, 0]
        self._chance = np.maximum(chance, _LEAST_CHANCE * chance.max() + 1e-6)
        self.best = float(((correlation.max(axis=1) - self._mean) / self._chance).max())

    def scores(self) -> np.ndarray:
        return (self._correlation - self._mean[:, None]) / self._chance[:, None]


def surfaces(piece: Piece, query: Rotations, trials: list[Trial]) -> Iterator[Surface]:
    for reading in sorted({trial.reading for trial in trials}):
        spectrum = piece.spectra[reading] if piece.spectra else piece.spectrum(reading)
        for trial in (each for each in trials if each.reading == reading):
            correlation = cv2.idft(query.correlated(spectrum, trial), flags=cv2.DFT_REAL_OUTPUT)
            yield Surface(piece, query, trial, correlation)
