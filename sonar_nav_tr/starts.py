"""Where registration should start, when a belief allows a frame more shapes than it can follow.

A current that odometry misses both bends a frame and moves it, by amounts that go together. So
each shape is looked for only where its current would have taken the vehicle.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from sonar_nav_tr.belief import Belief
from sonar_nav_tr.config import LocalizerConfig
from sonar_nav_tr.matchers import shapes
from sonar_nav_tr.matchers.features import READINGS
from sonar_nav_tr.matchers.query import Query
from sonar_nav_tr.matchers.taught_seabed import NEIGHBOURS, TaughtSeabed
from sonar_nav_tr.matchers.warp import SHAPE, SHIFT, SKEW, Prediction
from sonar_nav_tr.placement import Placement

_SEARCHED = [*SHAPE, SKEW]
_SHAPE_NOISE = np.eye(len(_SEARCHED)) * (shapes.SPACING_CELLS / 3) ** 2
_HOPELESS_SHAPES = 600
"""A frame that could have this many, as in a tight turn, is not worth trying them on."""
_REACH_SIGMAS, _REACH_CELLS = 2.5, (12, 100)
_NODES_A_GROUP = 3
"""Shapes that put the frame within so many nodes of each other share one model of the route."""
_FOUND_CELLS = 1.5
"""The standard deviation of a shape and a shift that were found at half resolution."""
_SAME_PLACE_CELLS = 8.0
_ITERATIONS = 2


class Effort(NamedTuple):
    shapes: int
    readings: tuple[bool, ...]
    places: int


USUAL = Effort(shapes=140, readings=READINGS[:1], places=1)
THOROUGH = Effort(shapes=300, readings=READINGS, places=5)


class Start(NamedTuple):
    prior: Belief
    """The belief, measured from the node that this start is beside."""
    placement: Placement
    near: Belief
    """The same, narrowed to what was found."""
    predicted: Prediction


class _Found(NamedTuple):
    odds: float
    """Twice their logarithm."""
    matrix: np.ndarray
    node: int
    state: np.ndarray
    """That gave the shape, measured from that node."""


class Starts:
    """For one belief at one frame."""

    def __init__(
        self, belief: Belief, query: Query, seabed: TaughtSeabed, config: LocalizerConfig
    ) -> None:
        self._belief, self._query, self._seabed, self._config = belief, query, seabed, config
        self._placement = Placement(query, seabed.route, belief)

    def best(self, effort: Effort) -> list[Start]:
        """At least one, and each at another place. The likeliest is first."""
        belief, placement = self._belief, self._placement
        matrix, jacobian = placement.linearised(belief.mean)
        covariance = jacobian @ belief.covariance @ jacobian.T
        if not shapes.is_wide(covariance[np.ix_(SHAPE, SHAPE)]):
            return [Start(belief, placement, belief, Prediction(matrix, covariance))]
        offsets, distances = shapes.lattice(covariance[np.ix_(_SEARCHED, _SEARCHED)])
        if len(offsets) > _HOPELESS_SHAPES:
            luck = 2 * math.log(len(offsets))
            return [Start(belief, placement, belief, Prediction(matrix, covariance, luck))]

        offsets, distances = offsets[: effort.shapes], distances[: effort.shapes]
        states = belief.mean + offsets @ belief.gain(jacobian[_SEARCHED], _SHAPE_NOISE).T
        narrowed = belief.given(jacobian[_SEARCHED], np.zeros(len(_SEARCHED)), _SHAPE_NOISE)
        shift = jacobian[SHIFT] @ narrowed.covariance @ jacobian[SHIFT].T
        reach = int(np.clip(_REACH_SIGMAS * math.sqrt(shift.diagonal().max()), *_REACH_CELLS))
        found = self._tried(states, distances, reach, effort.readings)
        shifts = math.sqrt(np.linalg.det(np.eye(2) + shift / _FOUND_CELLS**2))
        luck = 2 * math.log(len(states) * shifts)
        return [self._start(each, luck) for each in self._distinct(found, effort.places)]

    def _tried(
        self, states: np.ndarray, distances: np.ndarray, reach: int, readings: tuple[bool, ...]
    ) -> Iterator[_Found]:
        """`distances` are the states' from the mean, squared and in standard deviations."""
        nodes = self._nodes_beside(states)
        for node in np.unique(nodes).tolist():
            own = states[nodes == node] @ self._belief.to_node(node, self._seabed.route).T
            matrices = self._placement_at(node, own[0]).matrices(own)
            for relief in readings:
                draw = partial(self._seabed.draw, node=node, relief=relief)
                placed = shapes.best_shifts(self._query.read(relief), draw, matrices, reach)
                for best, distance, state in zip(
                    placed, distances[nodes == node], own, strict=True
                ):
                    yield _Found(best.score**2 - distance, best.matrix, node, state)

    def _nodes_beside(self, states: np.ndarray) -> np.ndarray:
        route, own = self._seabed.route, self._belief.node
        nodes = np.array(route.neighbours(own, NEIGHBOURS))
        nodes = nodes[(nodes - own) % _NODES_A_GROUP == 0]
        x, y, _ = (self._placement.matrices(states) @ [*self._query.axes.middle, 1]).T
        return nodes[np.abs(route.places[nodes, None] - (x + 1j * y)).argmin(axis=0)]

    def _placement_at(self, node: int, state: np.ndarray) -> Placement:
        if node == self._belief.node:
            return self._placement
        there = replace(self._belief, mean=state, node=node)
        return Placement(self._query, self._seabed.route, there)

    def _distinct(self, found: Iterator[_Found], most: int) -> list[_Found]:
        kept: list[_Found] = []
        for each in sorted(found, key=lambda each: -each.odds):
            warps = (self._query.axes.warp(other.matrix, each.matrix) for other in kept)
            if all(math.hypot(*warp[SHIFT]) > _SAME_PLACE_CELLS for warp in warps):
                kept.append(each)
            if len(kept) == most:
                break
        return kept

    def _start(self, found: _Found, luck: float) -> Start:
        """The shift shows the current, and so the shape, better than the coarse search did."""
        route = self._seabed.route
        prior = self._belief.at_node(found.node, route, self._config)
        placement = Placement(self._query, route, replace(prior, mean=found.state))
        state = found.state
        for _ in range(_ITERATIONS):
            matrix, jacobian = placement.linearised(state)
            missed = self._query.axes.warp(matrix, found.matrix)
            innovation = missed + jacobian @ (state - prior.mean)
            near = prior.given(jacobian, innovation, np.eye(6) * _FOUND_CELLS**2)
            state = near.mean
        return Start(prior, placement, near, placement.predicted(near)._replace(luck=luck))
