"""Search of a whole route with no prior: which pieces, at which headings, and the best peaks."""

import heapq
import itertools
import math
import time
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

import cv2
import numpy as np

from sonar_core.pose import Pose, wrap
from sonar_nav_tr.matchers.features import READINGS
from sonar_nav_tr.matchers.piece import Piece, straight_runs
from sonar_nav_tr.matchers.surfaces import Rotations, Surface, Trial, surfaces
from sonar_nav_tr.route import Route
from sonar_nav_tr.view import View

_BUDGET_CELLS = 0.7e8
"""Shifts tried in one search: about a second's work."""
_KEPT_SPECTRA_CELLS = 4e6
_LIKELY_TRIALS, _MOST_DOUBLINGS = 6, 9
_LIKELY_SHARE = Fraction(2, 3)
"""Of what a search can afford, at most this goes to the likeliest, and the rest to new ones."""
_PEAKS_A_SURFACE, _PEAK_CELLS = 3, 6
_SAME_PLACE_CELLS, _SAME_HEADING = 8, 0.1
_RIVAL = 0.6
"""A peak under this share of a clear best one is not worth confirming."""
_CANDIDATES, _MAX_CANDIDATES, _TRIALS_A_CANDIDATE = 4, 16, 40
_SHAPE_SIZES = np.array([0.22, 0.09, 0.22, 0.22])
"""Typical of each argument of `Rotations.reshaped`. Up to `_WIDEST` times these are tried."""
_WIDEST, _SECOND_CHANGE = 2.4, 1.5
"""A shape with a second kind of change is as unlikely as one that is this much larger."""
_SHAPE_SPACING_CELLS, _SHAPES_A_SEARCH = 2.0, 36
_RESHAPED_COLUMNS = 110
"""The longer a picture is, the more shapes it needs."""


class Candidate(NamedTuple):
    node: int
    pose: Pose
    score: float
    view: View
    """What was searched for. The pose is the vehicle's at its centre."""
    matrix: np.ndarray
    """From (column, row) of that view to the route frame."""
    reshaped: bool
    relief: bool
    """How the detail was read."""


class Index:
    def __init__(self, route: Route) -> None:
        self._route = route
        self._runs = list(straight_runs(route))
        self._pieces: list[Piece] = []
        self._tried = self._shapes_tried = 0

    @property
    def complete(self) -> bool:
        return len(self._pieces) == len(self._runs)

    def build(self, limit_s: float = math.inf) -> None:
        """It is built on demand, so that an order to go home is obeyed at once."""
        deadline = time.monotonic() + limit_s
        while not self.complete and time.monotonic() < deadline:
            self._pieces.append(self._piece(self._runs[len(self._pieces)]))

    def search(
        self, view: View, turn: float, effort: int = 0, nodes: Sequence[int] | None = None
    ) -> list[Candidate]:
        """The best places for a view, best first: anywhere, or near the given nodes.

        Each piece is tried with the vehicle running along it either way, and at the heading that
        odometry gives if the route frame is `turn` from it. Each step of `effort` doubles the
        headings, up to a budget, and successive searches work outward through all the others.
        """
        if not (pieces := self._pieces_near(nodes)):
            return []
        query = Rotations(view)
        affordable = max(_LIKELY_TRIALS, int(_BUDGET_CELLS / _cells(pieces)))
        count = min(_LIKELY_TRIALS * 2 ** min(effort, _MOST_DOUBLINGS), affordable)
        likely = min(_LIKELY_TRIALS, math.ceil(_LIKELY_SHARE * count)) if effort else count
        # The more places are tried, the more of them beat a faint true one by chance.
        wanted = min(_CANDIDATES + len(pieces) * count // _TRIALS_A_CANDIDATE, _MAX_CANDIDATES)
        if not effort:
            self._tried = self._shapes_tried = 0
        tried = (
            surface
            for piece in pieces
            for surface in surfaces(piece, query, self._trials(piece, query, turn, likely, count))
        )
        best = self._best(tried, wanted)
        self._tried += count - likely
        return best

    def search_reshaped(
        self, views: Sequence[View], turn: float, nodes: Sequence[int] | None = None
    ) -> list[Candidate]:
        """The same for the last of some views, stretched and sheared, at the likeliest headings.

        Successive searches work outward through the shapes that a current or a wrong scale gives.
        """
        if not (pieces := self._pieces_near(nodes)):
            return []
        joined = max(_RESHAPED_COLUMNS // views[-1].grid.shape[1], 1)
        plain = Rotations(View.joined(views[-joined:]))
        cost = 2 * len(READINGS) * _cells(pieces)
        count = min(max(int(_BUDGET_CELLS / cost), 1), _SHAPES_A_SEARCH)
        # The likeliest are tried every time, since the route may only now be in sight.
        likely, rest = np.split(_shapes(plain.view.grid.shape), [math.floor(_LIKELY_SHARE * count)])
        shapes = np.r_[likely, np.roll(rest, -self._shapes_tried, axis=0)[: count - len(likely)]]
        self._shapes_tried += count - len(likely)
        tried = (
            surface
            for query in itertools.starmap(plain.reshaped, shapes.tolist())
            for piece in pieces
            for surface in surfaces(piece, query, self._parallel_trials(piece, query, turn))
        )
        return self._best(tried, _CANDIDATES)

    def _pieces_near(self, nodes: Sequence[int] | None) -> list[Piece]:
        self.build()
        seen = [piece for piece in self._pieces if piece.features.any()]
        return [piece for piece in seen if nodes is None or any(n in piece.nodes for n in nodes)]

    def _best(self, tried: Iterator[Surface], wanted: int) -> list[Candidate]:
        best = heapq.nlargest(wanted, tried, key=lambda surface: surface.best)
        peaks = [each for surface in best for each in self._peaks(surface, _RIVAL * best[0].best)]
        return self._distinct(peaks)[:wanted]

    def _parallel_trials(self, piece: Piece, query: Rotations, turn: float) -> list[Trial]:
        """With the vehicle's course along the piece, or its heading, or as odometry has it."""
        crab = query.course - query.view.pose.yaw
        courses = (0, math.pi, crab, crab + math.pi, query.course + turn - piece.grid.origin.yaw)
        headings = {round(each / math.tau * query.steps) % query.steps for each in courses}
        return list(itertools.starmap(Trial, itertools.product(headings, range(len(READINGS)))))

    def similarities(self, view: View, turn: float) -> np.ndarray:
        """(nodes,): the best score beside each node, at the likeliest headings."""
        self.build()
        query, best = Rotations(view), np.zeros(len(self._route))
        for piece in self._pieces:
            columns = piece.grid.to_cells(self._route.poses[piece.nodes, :2])[:, 0]
            nearest = np.abs(np.arange(piece.torus[1])[:, None] - columns).argmin(axis=1)
            trials = self._trials(piece, query, turn, _LIKELY_TRIALS, _LIKELY_TRIALS)
            for surface in surfaces(piece, query, trials):
                np.maximum.at(best, piece.nodes.start + nearest, surface.scores().max(axis=0))
        return best

    def _trials(
        self, piece: Piece, query: Rotations, turn: float, likely: int, count: int
    ) -> list[Trial]:
        steps = query.steps
        by_odometry = round((query.course + turn - piece.grid.origin.yaw) / math.tau * steps)
        apart = (np.arange(steps)[:, None] - [by_odometry, 0, steps // 2]) % steps
        order = np.argsort(np.minimum(apart, steps - apart).min(axis=1), kind="stable")
        if likely == count == _LIKELY_TRIALS and by_odometry % (steps // 2) == 0:
            likely = count = 2 * len(READINGS)  # Odometry's heading is one of the route's own.
        places = np.arange(steps * len(READINGS))
        places = np.r_[places[:likely], np.roll(places[likely:], -self._tried)[: count - likely]]
        return [
            Trial(int(order[each // len(READINGS)]), each % len(READINGS))
            for each in places.tolist()
        ]

    def _peaks(self, surface: Surface, least: float) -> Iterator[Candidate]:
        if surface.best < least:
            return
        piece, query, scores = surface.piece, surface.query, surface.scores()
        for _ in range(_PEAKS_A_SURFACE):
            _, score, _, (column, row) = cv2.minMaxLoc(scores)
            if score < least:
                return
            around = (slice(max(at - _PEAK_CELLS, 0), at + _PEAK_CELLS + 1) for at in (row, column))
            scores[tuple(around)] = 0
            middle, size = np.divide(piece.grid.shape, 2), np.array(piece.torus)
            cell = ((row, column) - middle + size / 2) % size + middle - size / 2
            x, y = piece.grid.to_world(cell[::-1]).tolist()
            course = piece.grid.origin.yaw + surface.trial.heading * math.tau / query.steps
            pose = Pose(x, y, wrap(course + query.view.pose.yaw - query.course))
            distances = np.hypot(*(self._route.poses[piece.nodes, :2] - (x, y)).T)
            placed = (pose @ query.view.pose.inverse()).matrix() @ query.shape
            yield Candidate(
                piece.nodes[int(distances.argmin())],
                pose,
                score,
                query.whole,
                placed @ query.whole.grid.matrix(),
                reshaped=not np.array_equal(query.shape, np.eye(3)),
                relief=READINGS[surface.trial.reading],
            )

    def _distinct(self, candidates: list[Candidate]) -> list[Candidate]:
        kept: list[Candidate] = []
        for each in sorted(candidates, key=lambda candidate: -candidate.score):
            if not any(
                each.pose.distance(other.pose) < _SAME_PLACE_CELLS * self._route.cell_m
                and abs(wrap(each.pose.yaw - other.pose.yaw)) < _SAME_HEADING
                for other in kept
            ):
                kept.append(each)
        return kept

    def _piece(self, nodes: range) -> Piece:
        piece = Piece.of(self._route, nodes)
        has_room = (len(self._pieces) + 1) * math.prod(piece.torus) <= _KEPT_SPECTRA_CELLS
        return piece.with_spectra() if has_room else piece


def _cells(pieces: list[Piece]) -> int:
    """The shifts that one trial covers."""
    return sum(math.prod(piece.torus) for piece in pieces)


def _shapes(size: tuple[int, int]) -> np.ndarray:
    """(shapes, 4): arguments of `Rotations.reshaped` for a view of this size, likeliest first."""
    # Only part of a swath overlaps the route, so it counts as a narrower one.
    width, height = size[1] / math.sqrt(12), size[0] / 2 / math.sqrt(12)
    steps = _SHAPE_SPACING_CELLS / np.array([width, height, height, width])
    counts = (_WIDEST * _SHAPE_SIZES / steps).round().astype(int)
    shapes = steps * (np.indices(2 * counts + 1).reshape(len(steps), -1).T - counts)
    changes = np.count_nonzero(shapes, axis=1)
    cost = np.abs(shapes / _SHAPE_SIZES).sum(axis=1) + _SECOND_CHANGE * changes
    order = np.argsort(cost, kind="stable")
    return shapes[order[np.isin(changes[order], (1, 2))]]
