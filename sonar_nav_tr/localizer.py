"""Where the vehicle is on a route. Odometry predicts, and sonar corrects."""

import math
from collections.abc import Sequence
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sonar_core.frame import Frame
from sonar_core.pose import Pose
from sonar_nav_tr import unknowns
from sonar_nav_tr.belief import Belief, Step, sigma_m
from sonar_nav_tr.calibration import Calibration
from sonar_nav_tr.choice import CONFIRMED, Choice, are_alike
from sonar_nav_tr.config import LocalizerConfig
from sonar_nav_tr.history import History
from sonar_nav_tr.hypothesis import Attempt, Hypothesis
from sonar_nav_tr.matchers.index import Candidate, Index
from sonar_nav_tr.matchers.query import Query
from sonar_nav_tr.matchers.taught_seabed import TaughtSeabed
from sonar_nav_tr.matchers.warp import SHAPE, Fix, Prediction
from sonar_nav_tr.placement import Placement
from sonar_nav_tr.position import Position, is_adrift
from sonar_nav_tr.route import Route
from sonar_nav_tr.view import View

_HOPEFUL = CONFIRMED / 2
"""While a hypothesis has this much evidence, no other shapes of the frames are searched for."""
_SEARCH_LUCK, _SEARCH_SCORE = 2.0, 6.5
"""The evidence and the score that the best of a whole route's places gets by chance."""
_EXPECTED_CREDIT = 2.0
"""The evidence that lying where odometry says is worth."""
_SEARCH_FRAMES = 3
_MAX_CONTRADICTIONS = 3
_ANYWHERE = unknowns.pose_variances(100.0, 20.0)
_SEARCH_CELLS, _SEARCH_SHAPE_CELLS = 2.0, 1.0
"""The standard deviations of what a search finds."""
_RESCALED_SIGMA = 0.1
"""Of the range, once a search has had to rescale a frame."""


class State(StrEnum):
    SEARCHING = "searching"
    TRACKING = "tracking"
    COASTING = "coasting"
    LOST = "lost"


class Estimate(NamedTuple):
    """The fields of msg/RouteMatch.msg. The pose and covariance are NaN while searching."""

    state: State
    pose: Pose
    covariance: np.ndarray
    node: int
    similarity: float

    @property
    def sigma_m(self) -> float:
        """The standard deviation of the position in its worst direction."""
        return sigma_m(self.covariance)


class Localizer:
    def __init__(self, route: Route, config: LocalizerConfig | None = None) -> None:
        self.route, self.config = route, config or LocalizerConfig()
        self._seabed, self.index, self._places = TaughtSeabed(route), Index(route), None
        if self.config.matcher:
            from sonar_nav_tr.matchers.places import PlaceMatcher

            self._places = PlaceMatcher(Path(self.config.matcher), route)
        self.reset()

    def reset(self) -> None:
        self.leader: Hypothesis | None = None
        """The position in use. It changes only to one that several frames agree on."""
        self._others: list[Hypothesis] = []
        self._recent: list[Query] = []
        self._query: Query | None = None
        self._odometry: tuple[Pose, float] | None = None
        self._last_sure: Position | None = None
        self._confirmed = self.rests_on_satellite = False
        self.state, self._failed_searches = State.SEARCHING, 0

    def seed(self, position: Position) -> None:
        """Starts from a known position, such as the end of a route that has just been taught."""
        self.reset()
        self.leader = Hypothesis(position.belief, History(trust_m=position.trust_m))
        self._last_sure = position
        self._odometry, self._confirmed = (position.odometry, position.time_s), position.confirmed
        self.state = State.COASTING

    def expect(self, position: Position) -> None:
        """Leads with a position from a satellite fix, until sonar confirms one."""
        self._odometry = self._odometry or (position.odometry, position.time_s)
        belief = position.moved(*self._odometry, self.route, self.config).belief
        self.leader = Hypothesis(belief, self.leader.history if self.leader else History())
        self.rests_on_satellite = True
        if self.state == State.SEARCHING:
            self.state = State.COASTING

    @property
    def position(self) -> Position | None:
        if not self.leader or not self._odometry:
            return None
        confirmed = self._confirmed and self.state != State.LOST
        return Position(self.leader.belief, *self._odometry, confirmed, self.leader.history.trust_m)

    @property
    def calibration(self) -> Calibration:
        """Of the vehicle as it is now."""
        if self.leader is None:
            return self.route.calibration or Calibration.assumed(self.config)
        return self.leader.belief.calibration(unknowns.LIVE)

    def update(self, frame: Frame) -> Estimate:
        query = self._query = Query(View.from_frame(frame, self.route.cell_m), self._query)
        last, self._odometry = self._odometry, (query.view.pose, query.time_s)
        step = Step.between(*(last or self._odometry), *self._odometry)
        self._others = [self._followed(each, step, query) for each in self._others]
        if self.leader:
            self._follow_leader(self.leader, step, query)
        if not (self.leader and self.leader.history.is_tracking):
            self._recent = [*self._recent, query][-_SEARCH_FRAMES:]
            self._doubt_odometry(query)
            if self._is_worth_searching(query):
                self._others += self.search(self._recent)
            self._choose(query)
        estimate = self._estimate()
        self.state = estimate.state
        if self.state == State.TRACKING:
            self._others, self._recent, self._failed_searches = [], [], 0
            self._last_sure = self.position
        return estimate

    def search(self, queries: Sequence[Query]) -> list[Hypothesis]:
        """The places on the whole route that successive frames fit, at the last, best first.

        The frames are searched for together, and then each must fit the place by itself.
        """
        last = queries[-1]
        urgent = bool(last.features.any()) and self._is_astray
        effort = self._failed_searches * urgent
        self._failed_searches += urgent
        turn = self.leader.belief.pose.yaw - last.view.pose.yaw if self.leader else 0.0
        shortlist = self._places.shortlist(last.view) if self._places else None
        views = [query.view for query in queries]
        candidates = self.index.search(View.joined(views), turn, effort, shortlist)
        is_hopeful = any(each.history.evidence > _HOPEFUL for each in self._others)
        if effort and not is_hopeful:
            candidates += self.index.search_reshaped(views, turn, shortlist)
        found = [self._confirm(each, queries) for each in candidates]
        found = [each for each in found if each.history.fixes_in()]
        return sorted(found, key=lambda each: -each.history.evidence)

    def _confirm(self, candidate: Candidate, queries: Sequence[Query]) -> Hypothesis:
        """A search's candidate, after each of the frames has been tried on it."""
        searched = Query(candidate.view)
        each = Hypothesis(self._belief_of(candidate, searched), History(trust_m=0.0))
        for count, (before, query) in enumerate(zip([searched, *queries], queries, strict=False)):
            if count > 1 and not each.history.fixes_in():
                break
            each = self._followed(each, _step(before, query), query)
        # The coarse search saw broader shapes than the fixes did, so it counts a little.
        coarse = min(max(candidate.score - _SEARCH_SCORE, -1.0), 1.0)
        return replace(each, history=each.history.credited(coarse - _SEARCH_LUCK))

    def _belief_of(self, candidate: Candidate, searched: Query) -> Belief:
        """It keeps what the leader has learned, unless that rules the candidate out."""
        sigmas = np.full(6, _SEARCH_CELLS)
        sigmas[SHAPE] = _SEARCH_SHAPE_CELLS
        found = Prediction(candidate.matrix, np.diag(sigmas**2))
        fix = Fix(found.matrix, found.covariance)
        if position := self.position:
            then = position.moved(searched.view.pose, searched.time_s, self.route, self.config)
            belief = then.belief.at_node(candidate.node, self.route, self.config)
            placement = Placement(searched, self.route, belief)
            if are_alike(placement.predicted(belief), found, searched):
                return placement.corrected(belief, fix)
        adrift = candidate.reshaped or is_adrift(self.route, candidate.node)
        adrift = adrift or not searched.trail.sees_current
        mean, covariance = unknowns.on_a_later_dive(self.config, adrift, self.route.calibration)
        if candidate.reshaped:
            covariance[unknowns.LIVE.range, unknowns.LIVE.range] += _RESCALED_SIGMA**2
        belief = Belief(mean, covariance, candidate.node, adrift)
        belief = belief.put_at(candidate.pose, _ANYWHERE, candidate.node)
        return Placement(searched, self.route, belief).corrected(belief, fix)

    def _attempt(self, last: Hypothesis, step: Step, query: Query) -> Attempt:
        belief = last.belief.moved(step, self.route, self.config)
        if query.sounding:
            belief = belief.sounded(query.sounding)
        return Attempt(replace(last, belief=belief), query, self._seabed)

    def _followed(self, last: Hypothesis, step: Step, query: Query) -> Hypothesis:
        attempt = self._attempt(last, step, query)
        return attempt.fixed or attempt.missed

    def _follow_leader(self, leader: Hypothesis, step: Step, query: Query) -> None:
        attempt = self._attempt(leader, step, query)
        self.leader = attempt.missed
        if (fixed := attempt.fixed) and leader.history.fixes_in(2):
            self.leader = fixed
        elif fixed:
            # The first fix after a gap has had a wide window to be lucky in: it needs a second.
            history = replace(fixed.history, fixes=fixed.history.fixes[:1])
            self._others.append(replace(fixed, history=history.credited(_EXPECTED_CREDIT)))

    def _doubt_odometry(self, query: Query) -> None:
        """If the seabed contradicts the leader, a current that odometry missed may be why."""
        if not self.leader or not self.leader.history.contradictions or not self._last_sure:
            return
        is_wide_already = self.leader.belief.adrift and not self._confirmed
        if is_wide_already or any(each.history.has_fix for each in self._others):
            return
        belief, odometry, time_s, *_ = self._last_sure
        doubting = Hypothesis(belief.set_adrift(self.config), History(trust_m=0.0))
        step = Step.between(odometry, time_s, query.view.pose, query.time_s)
        self._others.append(self._followed(doubting, step, query))

    def _is_worth_searching(self, query: Query) -> bool:
        """A leader that is coasting round a turn expects no fix: it looks across the route."""
        return self._is_astray or not query.is_turning

    @property
    def _leader_stands(self) -> bool:
        return (position := self.position) is not None and position.stands

    @property
    def _is_astray(self) -> bool:
        """Not even the heading is known, so a search has to try more than the likeliest."""
        if self.leader is None or self.rests_on_satellite or not self._leader_stands:
            return True
        return self.leader.history.contradictions >= _MAX_CONTRADICTIONS

    def _choose(self, query: Query) -> None:
        """Keeps the best distinct hypotheses, and promotes one that is confirmed and unrivalled."""
        choice = Choice(query, self.route, self.config)
        self._others = choice.distinct(self._others)
        if best := choice.promoted(self._others, self.leader, self._leader_stands):
            self.leader, self._others = best, []
            self._confirmed, self.rests_on_satellite = True, False

    def _estimate(self) -> Estimate:
        leader, position = self.leader, self.position
        if leader is None or position is None:
            similarity = self._others[0].similarity if self._others else 0.0
            nowhere = Pose(*[math.nan] * 3)
            return Estimate(State.SEARCHING, nowhere, np.full((3, 3), np.nan), -1, similarity)
        pose, covariance = position.on_route(self.route, self.config)
        state = self._judge(leader, covariance)
        return Estimate(state, pose, covariance, leader.belief.node, leader.similarity)

    def _judge(self, leader: Hypothesis, covariance: np.ndarray) -> State:
        if leader.history.is_tracking:
            return State.TRACKING
        doubted = leader.history.contradictions >= _MAX_CONTRADICTIONS
        too_wide = sigma_m(covariance) > self.config.lost_sigma_m
        return State.LOST if doubted or too_wide else State.COASTING


def _step(start: Query, end: Query) -> Step:
    return Step.between(start.view.pose, start.time_s, end.view.pose, end.time_s)
