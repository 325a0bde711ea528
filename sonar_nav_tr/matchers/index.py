"""Search of a whole route with no prior: correlation at half resolution, piece by piece."""

import heapq
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from scipy import fft

from sonar_core.grid import Grid
from sonar_core.pose import Pose, wrap
from sonar_nav_tr.matchers.features import features
from sonar_nav_tr.route import Route
from sonar_nav_tr.view import View

_PIECE_CELLS = 250
_PIECE_TURN = math.radians(25)
_BUDGET_CELLS = 1.2e8
"""Shifts tried in one search: about a second's work."""
_LIKELY_HEADINGS = 6
_CANDIDATES = 4


class Candidate(NamedTuple):
    node: int
    pose: Pose
    score: float


class Piece(NamedTuple):
    """A nearly straight run of nodes, on a grid whose columns follow it."""

    nodes: range
    grid: Grid
    features: np.ndarray
    """int8, since a long route has tens of millions of cells."""

    @property
    def torus(self) -> tuple[int, int]:
        """The size of its FFT. Tracks up to half a swath apart do not wrap round."""
        rows, columns = self.grid.shape
        return fft.next_fast_len(-(-rows // 32) * 48), fft.next_fast_len(
            -(-columns // 64) * 64, True
        )


class Index:
    def __init__(self, route: Route) -> None:
        self._route = route
        self._pieces = [self._piece(nodes) for nodes in self._runs()]
        self._tried = 0

    def search(
        self, view: View, turn: float, effort: int = 0, nodes: Sequence[int] | None = None
    ) -> list[Candidate]:
        """The best places for a view, best first: anywhere, or near the given nodes.

        Each piece is tried with the vehicle running along it either way, and at the heading that
        odometry gives if the route frame is `turn` from it. Each step of `effort` triples the
        headings, up to a budget, and successive searches work outward through all the others.
        """
        pieces = [p for p in self._pieces if nodes is None or any(n in p.nodes for n in nodes)]
        query = _Rotations(view)
        affordable = max(3, int(_BUDGET_CELLS / sum(math.prod(piece.torus) for piece in pieces)))
        count = min(_LIKELY_HEADINGS * 3 ** min(effort, 6), affordable)
        likely = min(_LIKELY_HEADINGS, -(-2 * count // 3)) if effort else count
        self._tried = self._tried if effort else 0
        surfaces = (
            surface
            for piece in pieces
            for surface in _surfaces(
                piece, query, self._headings(piece, query, turn, likely, count)
            )
        )
        best = heapq.nlargest(_CANDIDATES, surfaces, key=lambda surface: surface.best)
        self._tried += count - likely
        return self._distinct([each for surface in best for each in self._peaks(surface, query)])

    def similarities(self, view: View, turn: float) -> np.ndarray:
        """(nodes,): the best score beside each node, at the likeliest headings."""
        query, best = _Rotations(view), np.zeros(len(self._route))
        for piece in self._pieces:
            columns = piece.grid.to_cells(self._route.poses[piece.nodes, :2])[:, 0]
            nearest = np.abs(np.arange(piece.torus[1])[:, None] - columns).argmin(axis=1)
            for surface in _surfaces(piece, query, self._headings(piece, query, turn, 3, 3)):
                np.maximum.at(best, piece.nodes.start + nearest, surface.scores().max(axis=0))
        return best

    def _headings(
        self, piece: Piece, query: "_Rotations", turn: float, likely: int, count: int
    ) -> list[int]:
        steps = query.steps
        by_odometry = round((query.view.course + turn - piece.grid.origin.yaw) / math.tau * steps)
        apart = (np.arange(steps)[:, None] - [by_odometry, 0, steps // 2]) % steps
        order = np.argsort(np.minimum(apart, steps - apart).min(axis=1), kind="stable")
        others = np.roll(order[likely:], -self._tried)
        return [*order[:likely].tolist(), *others[: count - likely].tolist()]

    def _peaks(self, surface: "_Surface", query: "_Rotations") -> Iterator[Candidate]:
        piece, scores = surface.piece, surface.scores()
        for _ in range(3):
            _, score, _, (column, row) = cv2.minMaxLoc(scores)
            scores[max(row - 6, 0) : row + 7, max(column - 6, 0) : column + 7] = 0
            middle, size = np.divide(piece.grid.shape, 2), np.array(piece.torus)
            cell = ((row, column) - middle + size / 2) % size + middle - size / 2
            x, y = piece.grid.to_world(cell[::-1]).tolist()
            course = piece.grid.origin.yaw + surface.heading * math.tau / query.steps
            pose = Pose(x, y, wrap(course + query.view.pose.yaw - query.view.course))
            distances = np.hypot(*(self._route.poses[piece.nodes, :2] - (x, y)).T)
            yield Candidate(piece.nodes[int(distances.argmin())], pose, score)

    def _distinct(self, candidates: list[Candidate]) -> list[Candidate]:
        kept: list[Candidate] = []
        for each in sorted(candidates, key=lambda candidate: -candidate.score):
            if not any(
                each.pose.distance(other.pose) < 8 * self._route.cell_m
                and abs(wrap(each.pose.yaw - other.pose.yaw)) < 0.1
                for other in kept
            ):
                kept.append(each)
        return kept[:_CANDIDATES]

    def _runs(self) -> Iterator[range]:
        """Neighbouring runs share a node, so that no view is only ever matched in halves."""
        along_m, yaw = self._route.along_m, np.unwrap(self._route.poses[:, 2])
        limit_m, first = _PIECE_CELLS * 2 * self._route.cell_m, 0
        for last in range(2, len(along_m)):
            length_m = along_m[last] - along_m[first] + 2 * (along_m[last] - along_m[last - 1])
            jumps = along_m[last] - along_m[last - 1] > limit_m
            if jumps or length_m > limit_m or abs(yaw[last] - yaw[first]) > _PIECE_TURN:
                yield range(first, last)
                first = last if jumps or last - first < 3 else last - 1
        yield range(first, len(along_m))

    def _piece(self, nodes: range) -> Piece:
        views = [self._route.view(node).halved() for node in nodes]
        course = float(np.angle(np.exp(1j * np.array([view.course for view in views])).sum()))
        grid = Grid.around(
            np.concatenate([view.grid.corners() for view in views]),
            views[0].pose._replace(yaw=course),
            views[0].grid.resolution_m,
        )
        canvas = np.zeros(grid.shape, np.float32)
        for view in views:
            part, window = grid.window(view.grid.corners())
            drawn = part.sample(features(view, 0.5), view.grid)
            np.copyto(canvas[window], drawn, where=drawn != 0)
        return Piece(nodes, grid, (canvas * 60).astype(np.int8))


class _Rotations:
    """A view's spectrum at any of `steps` courses, with the vehicle at cell (0, 0)."""

    def __init__(self, view: View) -> None:
        self.view = view.halved()
        self._features = features(self.view, 0.5)
        # One step moves the ends of the swath by under two cells.
        self.steps = 2 * max(round(0.9 * self.view.grid.shape[0]), 18)
        self._spectra: dict[tuple[int, tuple[int, int]], np.ndarray] = {}

    def spectrum(self, heading: int, torus: tuple[int, int]) -> np.ndarray:
        if (heading, torus) not in self._spectra:
            if len(self._spectra) > 100:
                self._spectra.clear()
            view, cell_m = self.view, self.view.grid.resolution_m
            axes = view.pose._replace(yaw=view.course - heading * math.tau / self.steps)
            grid = Grid.around(view.grid.corners(), axes @ Pose(cell_m / 2, cell_m / 2), cell_m)
            column, row = grid.to_cells(view.pose[:2]).round().astype(int)
            rows = (np.arange(grid.shape[0]) - row) % torus[0]
            columns = (np.arange(grid.shape[1]) - column) % torus[1]
            folded = np.bincount(
                (rows[:, None] * torus[1] + columns).ravel(),
                grid.sample(self._features, view.grid).ravel(),
                math.prod(torus),
            )
            self._spectra[heading, torus] = cv2.dft(folded.astype(np.float32).reshape(torus))
        return self._spectra[heading, torus]


class _Surface:
    """The correlation of a view with a piece at every shift, for one heading."""

    def __init__(self, piece: Piece, heading: int, correlation: np.ndarray) -> None:
        self.piece, self.heading, self._correlation = piece, heading, correlation
        # Each row is one distance between the tracks, with its own overlap and so its own chance.
        self._mean = correlation.mean(axis=1)
        power = np.einsum("ij,ij->i", correlation, correlation) / correlation.shape[1]
        chance = np.sqrt(np.maximum(power - self._mean**2, 0))
        chance = cv2.blur(chance[:, None], (1, 9))[:, 0]
        self._chance = np.maximum(chance, 0.25 * chance.max() + 1e-6)
        self.best = float(((correlation.max(axis=1) - self._mean) / self._chance).max())

    def scores(self) -> np.ndarray:
        return (self._correlation - self._mean[:, None]) / self._chance[:, None]


def _surfaces(piece: Piece, query: _Rotations, headings: list[int]) -> Iterator[_Surface]:
    padded = np.zeros(piece.torus, np.float32)
    padded[: piece.grid.shape[0], : piece.grid.shape[1]] = piece.features
    spectrum = cv2.dft(padded)
    for heading in headings:
        product = cv2.mulSpectrums(spectrum, query.spectrum(heading, piece.torus), 0, conjB=True)
        yield _Surface(piece, heading, cv2.idft(product, flags=cv2.DFT_REAL_OUTPUT))
