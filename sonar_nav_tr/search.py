"""From a search of the whole route to hypotheses that the frames bear out."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from sonar_nav_tr import unknowns
from sonar_nav_tr.belief import Belief, Step
from sonar_nav_tr.choice import are_alike
from sonar_nav_tr.config import LocalizerConfig
from sonar_nav_tr.history import History
from sonar_nav_tr.hypothesis import Hypothesis
from sonar_nav_tr.matchers.index import Candidate, Index
from sonar_nav_tr.matchers.query import Query
from sonar_nav_tr.matchers.warp import SHAPE, Fix, Prediction
from sonar_nav_tr.placement import Placement
from sonar_nav_tr.position import Position, is_adrift
from sonar_nav_tr.route import Route
from sonar_nav_tr.tracker import Tracker
from sonar_nav_tr.view import View

_LUCK, _CHANCE_SCORE = 2.0, 6.5
"""The evidence and the score that the best of a whole route's places gets by chance."""
_MOST_COARSE_EVIDENCE = 1.0
"""The coarse search saw broader shapes than the fixes did, so its score counts a little."""
_PATIENCE_FRAMES = 2
"""A candidate that so many frames have not fitted is given up."""
_ANYWHERE = unknowns.pose_variances(100.0, 20.0)
_FOUND_CELLS, _FOUND_SHAPE_CELLS = 2.0, 1.0
"""The standard deviations of what a search finds."""
_RESCALED_SIGMA = 0.1
"""Of the range, once a search has had to rescale a frame."""


class Search:
    def __init__(self, route: Route, tracker: Tracker, config: LocalizerConfig) -> None:
        self._route, self._tracker, self._config = route, tracker, config
        self.index, self._places = Index(route), None
        if config.matcher:
            from sonar_nav_tr.matchers.places import PlaceMatcher

            self._places = PlaceMatcher(Path(config.matcher), route)

    def found(
        self, queries: Sequence[Query], known: Position | None, effort: int, reshape: bool
    ) -> list[Hypothesis]:
        """The places that successive frames fit, at the last, best first.

        The frames are searched for together, and then each must fit the place by itself. `effort`
        is the index's. With `reshape` they are also tried stretched and sheared.
        """
        views = [query.view for query in queries]
        turn = known.belief.pose.yaw - views[-1].pose.yaw if known else 0.0
        shortlist = self._places.shortlist(views[-1]) if self._places else None
        candidates = self.index.search(View.joined(views), turn, effort, shortlist)
        if reshape:
            candidates += self.index.search_reshaped(views, turn, shortlist)
        tried = [self._tried(each, queries, known) for each in candidates]
        fitted = [each for each in tried if each.history.fixes_in()]
        return sorted(fitted, key=lambda each: -each.history.evidence)

    def _tried(
        self, candidate: Candidate, queries: Sequence[Query], known: Position | None
    ) -> Hypothesis:
        """A candidate, after each of the frames has been tried on it."""
        before = Query(candidate.view)
        history = History(trust_m=0.0, relief=candidate.relief)
        each = Hypothesis(self._belief_of(candidate, before, known), history)
        for count, query in enumerate(queries):
            if count >= _PATIENCE_FRAMES and not each.history.fixes_in():
                break
            step = Step.between(before.view.pose, before.time_s, query.view.pose, query.time_s)
            each, before = self._tracker.followed(each, step, query), query
        limit = _MOST_COARSE_EVIDENCE
        coarse = min(max(candidate.score - _CHANCE_SCORE, -limit), limit)
        return replace(each, history=each.history.credited(coarse - _LUCK))

    def _belief_of(self, candidate: Candidate, searched: Query, known: Position | None) -> Belief:
        """It keeps what is known, unless that rules the candidate out."""
        route, config = self._route, self._config
        sigmas = np.full(6, _FOUND_CELLS)
        sigmas[SHAPE] = _FOUND_SHAPE_CELLS
        found = Prediction(candidate.matrix, np.diag(sigmas**2))
        fix = Fix(found.matrix, found.covariance)
        if known:
            then = known.moved(searched.view.pose, searched.time_s, route, config)
            belief = then.belief.at_node(candidate.node, route, config)
            placement = Placement(searched, route, belief)
            if are_alike(placement.predicted(belief), found, searched):
                return placement.corrected(belief, fix)
        adrift = candidate.reshaped or is_adrift(route, candidate.node)
        adrift = adrift or not searched.trail.sees_current
        mean, covariance = unknowns.on_a_later_dive(config, adrift, route.calibration)
        if candidate.reshaped:
            covariance[unknowns.LIVE.range, unknowns.LIVE.range] += _RESCALED_SIGMA**2
        belief = Belief(mean, covariance, candidate.node, adrift)
        belief = belief.put_at(candidate.pose, _ANYWHERE, candidate.node)
        return Placement(searched, route, belief).corrected(belief, fix)
