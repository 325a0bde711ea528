"""One guess at where the vehicle is, and how it takes in a frame."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from sonar_core.pose import Pose
from sonar_nav_tr.belief import Belief
from sonar_nav_tr.history import History
from sonar_nav_tr.matchers import shapes
from sonar_nav_tr.matchers.query import Query
from sonar_nav_tr.matchers.registration import Match, reach_cells, register
from sonar_nav_tr.matchers.taught_seabed import TaughtSeabed
from sonar_nav_tr.matchers.warp import SHAPE, SKEW, Prediction
from sonar_nav_tr.placement import Placement

_SAME_TRACK = 0.2
"""As a share of the reach to one side."""
_SEARCHED, _MOST_SHAPES = [*SHAPE, SKEW], 140
_HOPELESS_SHAPES = 600
"""A frame that could have this many, as in a tight turn, is not worth trying them on."""


@dataclass(frozen=True, eq=False)
class Hypothesis:
    belief: Belief
    history: History = field(default_factory=History)
    similarity: float = 0.0
    overlaps: bool = False
    """Most of the latest frame lay on taught seabed."""


class Attempt:
    """To match one frame, from a hypothesis that has been moved to it."""

    def __init__(self, prior: Hypothesis, query: Query, seabed: TaughtSeabed) -> None:
        self._prior, self._query, self._seabed = prior, query, seabed
        self._placement = Placement(query, seabed.route, prior.belief)
        self._near, predicted = self._best_shape()
        node_pose = Pose(*seabed.route.poses[prior.belief.node])
        apart = abs((node_pose.inverse() @ self._near.pose).y) > _SAME_TRACK * query.reach_m
        self._match: Match = register(query, seabed, prior.belief.node, predicted, apart)

    @property
    def missed(self) -> Hypothesis:
        """The hypothesis without this frame's fix."""
        history = self._prior.history.with_miss(self._match.contradicts)
        return Hypothesis(self._prior.belief, history, self._match.similarity, self._match.overlaps)

    @cached_property
    def fixed(self) -> Hypothesis | None:
        """The hypothesis with the fix, if there is one."""
        if (fix := self._match.fix) is None:
            return None
        belief = self._placement.corrected(self._prior.belief, fix, self._near)
        history = self._prior.history.with_fix(fix, self._query.length_m)
        return Hypothesis(belief, history, self._match.similarity)

    def _best_shape(self) -> tuple[Belief, Prediction]:
        """The belief, narrowed to a shape of the frame that registration can start from."""
        belief, placement = self._prior.belief, self._placement
        matrix, jacobian = placement.linearised(belief.mean)
        covariance = jacobian @ belief.covariance @ jacobian.T
        if not shapes.is_wide(covariance[np.ix_(SHAPE, SHAPE)]):
            return belief, Prediction(matrix, covariance)

        offsets, distances = shapes.lattice(covariance[np.ix_(_SEARCHED, _SEARCHED)])
        if len(offsets) > _HOPELESS_SHAPES:
            return belief, Prediction(matrix, covariance, luck=2 * math.log(len(offsets)))
        offsets, distances = offsets[:_MOST_SHAPES], distances[:_MOST_SHAPES]
        noise = np.eye(len(_SEARCHED)) * (shapes.SPACING_CELLS / 3) ** 2
        narrowed = belief.given(jacobian[_SEARCHED], np.zeros(len(_SEARCHED)), noise)
        states = belief.mean + offsets @ belief.gain(jacobian[_SEARCHED], noise).T
        reach = reach_cells(jacobian @ narrowed.covariance @ jacobian.T)
        matrices = placement.matrices(states)
        scores = shapes.scores(self._query, self._seabed, belief.node, matrices, reach)
        best = replace(narrowed, mean=states[np.argmax(scores**2 - distances)])
        return best, placement.predicted(best)._replace(luck=2 * math.log(len(states)))
