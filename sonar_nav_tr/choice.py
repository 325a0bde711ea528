"""The rules by which a hypothesis becomes the position in use."""

from dataclasses import replace

import numpy as np

from sonar_nav_tr.config import LocalizerConfig
from sonar_nav_tr.history import History
from sonar_nav_tr.hypothesis import Hypothesis
from sonar_nav_tr.matchers.query import Query
from sonar_nav_tr.matchers.warp import Prediction
from sonar_nav_tr.placement import Placement
from sonar_nav_tr.route import Route

CONFIRMED = 6.0
"""The evidence that a new position needs, and its least lead over any rival."""
HOPEFUL = CONFIRMED / 2
"""A hypothesis with this much evidence is worth steering by, and ends the search for shapes."""
_RIVAL_WEIGHT = 1.5
_MAX_HYPOTHESES = 6
_SAME_PLACE_CELLS, _SAME_PLACE_GATE = 2.0, 22.5
"""The slack between two placements, and chi-squared with six degrees of freedom at 99.9%."""


class Choice:
    """At one frame."""

    def __init__(self, query: Query, route: Route, config: LocalizerConfig) -> None:
        self._query, self._route, self._config = query, route, config

    def distinct(self, hypotheses: list[Hypothesis]) -> list[Hypothesis]:
        """The best for each place, best first."""
        kept: list[Hypothesis] = []
        for each in sorted(hypotheses, key=lambda other: -other.history.merit):
            if each.history.is_alive and not any(self.agree(other, each) for other in kept):
                kept.append(each)
        return kept[:_MAX_HYPOTHESES]

    def promoted(
        self, ranked: list[Hypothesis], leader: Hypothesis | None, stands: bool
    ) -> Hypothesis | None:
        """The best, if it is confirmed and unrivalled. `stands` is whether the leader does."""
        if not ranked or not ranked[0].history.is_repeated:
            return None
        best, *rivals = ranked
        if leader and self.agree(leader, best):
            # Odometry rules out the places that look alike but lie elsewhere.
            rivals = [each for each in rivals if self.agree(leader, each)]
            if stands:
                trust_m = max(best.history.trust_m, leader.history.trust_m)
                best = replace(best, history=replace(best.history, trust_m=trust_m))
        elif not _may_surprise(best.history, leader if stands else None):
            return None
        rival = max((each.history.evidence for each in rivals), default=0)
        leads = best.history.evidence - _RIVAL_WEIGHT * rival >= CONFIRMED
        return best if leads and best.history.is_spread else None

    def agree(self, a: Hypothesis, b: Hypothesis) -> bool:
        """Whether both may be right."""
        query, route = self._query, self._route
        beliefs = a.belief.at_node(b.belief.node, route, self._config), b.belief
        ours, theirs = (Placement(query, route, each).predicted(each) for each in beliefs)
        return are_alike(ours, theirs, query)


def _may_surprise(history: History, leader: Hypothesis | None) -> bool:
    """Whether a position that nothing predicted may lead. A look-alike alone is no reason."""
    if not history.has_run_of(2):
        return False
    if leader is None or leader.history.contradictions:
        return True
    # Seabed that fits elsewhere should have fitted the leader too, if that is over the route.
    is_outdone = leader.overlaps and history.has_run_of(3)
    return is_outdone or history.is_unbroken


def are_alike(a: Prediction, b: Prediction, query: Query) -> bool:
    difference = query.axes.warp(a.matrix, b.matrix)
    total = a.covariance + b.covariance + np.eye(6) * _SAME_PLACE_CELLS**2
    return float(difference @ np.linalg.solve(total, difference)) < _SAME_PLACE_GATE
