"""A route cut into nearly straight pieces at half resolution, for a search to correlate with."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import fft

from sonar_core.grid import Grid
from sonar_nav_tr.matchers.features import HALF, READINGS, Features
from sonar_nav_tr.matchers.pictures import spectrum_of
from sonar_nav_tr.route import Route

_LONGEST_CELLS, _MOST_TURN = 250, math.radians(25)
_SHARING_NODES = 3
"""A run needs this many nodes to share its last with the next."""
_LEVELS_A_SIGMA = 60
"""Features are clipped at two standard deviations, so they then fit 8 bits."""
_PIECE_ROWS, _TORUS_ROWS, _TORUS_COLUMNS = 32, 48, 64
"""A torus grows in these steps, and has half as many rows again as its piece."""


class Piece(NamedTuple):
    """A nearly straight run of nodes, on a grid whose columns follow it."""

    nodes: range
    grid: Grid
    features: np.ndarray
    """(readings, rows, columns) int8, since a long route has tens of millions of cells."""
    spectra: tuple[np.ndarray, ...] = ()
    """Of each reading, kept only while memory allows."""

    @classmethod
    def of(cls, route: Route, nodes: range) -> "Piece":
        views = [route.view(node).halved() for node in nodes]
        course = float(np.angle(np.exp(1j * np.array([view.course for view in views])).sum()))
        corners = np.concatenate([view.grid.corners() for view in views])
        grid = Grid.around(corners, views[0].pose._replace(yaw=course), route.cell_m / HALF)
        canvas = np.zeros((len(READINGS), *grid.shape), np.float32)
        for view in views:
            part, window = grid.window(view.grid.corners())
            features = Features(view, HALF)
            for plane, relief in zip(canvas, READINGS, strict=True):
                drawn = part.sample(features.read(relief), view.grid)
                np.copyto(plane[window], drawn, where=drawn != 0)
        return cls(nodes, grid, (canvas * _LEVELS_A_SIGMA).astype(np.int8))

    def with_spectra(self) -> "Piece":
        return self._replace(spectra=tuple(map(self.spectrum, range(len(READINGS)))))

    def spectrum(self, reading: int) -> np.ndarray:
        return spectrum_of(self.features[reading], self.torus)

    @property
    def torus(self) -> tuple[int, int]:
        """The size of its FFT. Tracks up to half a swath apart do not wrap round."""
        rows, columns = self.grid.shape
        # Few sizes, so that pieces can share the spectra of a view.
        rows = _TORUS_ROWS * math.ceil(rows / _PIECE_ROWS)
        columns = _TORUS_COLUMNS * math.ceil(columns / _TORUS_COLUMNS)
        return fft.next_fast_len(rows), fft.next_fast_len(columns, real=True)


def straight_runs(route: Route) -> Iterator[range]:
    """Neighbouring runs share a node, so that no view is only ever matched in halves."""
    along_m, yaw = route.along_m, np.unwrap(route.poses[:, 2])
    limit_m, first = _LONGEST_CELLS * route.cell_m / HALF, 0
    for last in range(2, len(along_m)):
        step_m = along_m[last] - along_m[last - 1]
        is_too_long = along_m[last] - along_m[first] + 2 * step_m > limit_m
        if is_too_long or abs(yaw[last] - yaw[first]) > _MOST_TURN:
            yield range(first, last)
            shares = step_m <= limit_m and last - first >= _SHARING_NODES
            first = last - 1 if shares else last
    yield range(first, len(along_m))
