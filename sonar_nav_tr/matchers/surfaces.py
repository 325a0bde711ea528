"""Correlation of a view with one piece of a route at every shift, at half resolution."""

import copy
import math
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np
from scipy import fft

from sonar_core.grid import Grid
from sonar_core.pose import Pose, transform
from sonar_nav_tr.matchers.features import HALF, READINGS, Features
from sonar_nav_tr.matchers.pictures import sampled, spectrum_of
from sonar_nav_tr.view import View

_KEPT_SPECTRA = 100
_POOLED_ROWS = 41
_LEAST_CHANCE = 0.25
"""As a share of the highest row's. A sliver of overlap would otherwise score highly."""


class Trial(NamedTuple):
    heading: int
    """The vehicle's course on the piece's grid, in steps."""
    reading: int


class Piece(NamedTuple):
    """A nearly straight run of nodes, on a grid whose columns follow it."""

    nodes: range
    grid: Grid
    features: np.ndarray
    """(readings, rows, columns) int8, since a long route has tens of millions of cells."""
    spectra: tuple[np.ndarray, ...] = ()
    """Of each reading, kept only while memory allows."""

    def spectrum(self, reading: int) -> np.ndarray:
        return spectrum_of(self.features[reading], self.torus)

    @property
    def torus(self) -> tuple[int, int]:
        """The size of its FFT. Tracks up to half a swath apart do not wrap round."""
        rows, columns = self.grid.shape
        return fft.next_fast_len(-(-rows // 32) * 48), fft.next_fast_len(
            -(-columns // 64) * 64, True
        )


class Rotations:
    """A view's spectrum at any of `steps` courses, with the vehicle at cell (0, 0)."""

    def __init__(self, view: View) -> None:
        self.whole, self.view = view, view.halved()
        self._features = list(map(Features(self.view, HALF).read, READINGS))
        self.course, self.shape = view.course, np.eye(3)
        """The shape is a distortion that is taken out first, in the odometry's frame."""
        # One step moves the ends of the swath by under two cells.
        self.steps = 2 * max(round(0.9 * self.view.grid.shape[0]), 18)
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
            view, cell_m = self.view, self.view.grid.resolution_m
            axes = view.pose._replace(yaw=self.course - trial.heading * math.tau / self.steps)
            outline = transform(self.shape, view.grid.corners())
            grid = Grid.around(outline, axes @ Pose(cell_m / 2, cell_m / 2), cell_m)
            column, row = grid.to_cells(view.pose[:2]).round().astype(int)
            to_view = np.linalg.solve(self.shape @ view.grid.matrix(), grid.matrix())
            drawn = sampled(self._features[trial.reading], to_view, grid.shape)
            folded = np.zeros(torus, np.float32)
            for top, left in product(*map(range, (0, 0), grid.shape, torus)):
                part = drawn[top : top + torus[0], left : left + torus[1]]
                folded[: len(part), : part.shape[1]] += part
            self._spectra[trial, torus] = cv2.dft(np.roll(folded, (-row, -column), (0, 1)))
        return self._spectra[trial, torus]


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
        chance = np.sqrt(np.maximum(cv2.blur(power, (1, _POOLED_ROWS)), power / 3))[:, 0]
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
