"""Where the vehicle is on a route. Odometry predicts, and sonar corrects."""

import math
from collections.abc import Sequence
from dataclasses import replace
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from sonar_core.frame import Frame
from sonar_core.pose import Pose
from sonar_nav_tr import unknowns
from sonar_nav_tr.belief import Step, sigma_m
from sonar_nav_tr.calibration import Calibration
from sonar_nav_tr.choice import HOPEFUL, Choice
from sonar_nav_tr.config import LocalizerConfig
from sonar_nav_tr.history import History
from sonar_nav_tr.hypothesis import Hypothesis
from sonar_nav_tr.matchers.query import Query
from sonar_nav_tr.position import RUN_IN_M, Position
from sonar_nav_tr.route import Route
from sonar_nav_tr.search import Search
from sonar_nav_tr.tracker import Tracker
from sonar_nav_tr.view import View

_EXPECTED_CREDIT = 2.0
"""The evidence that lying where odometry says is worth."""
_SEARCH_FRAMES = 3
_MAX_CONTRADICTIONS = 3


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
        self._tracker = Tracker(route, self.config)
        self._search = Search(route, self._tracker, self.config)
        self.index = self._search.index
        self.reset()

    def reset(self) -> None:
        self.leader: Hypothesis | None = None
        """The position in use. It changes only to one that several frames agree on."""
        self._others: list[Hypothesis] = []
        self._recent: list[Query] = []
        self._query: Query | None = None
        self._odometry: tuple[Pose, float] | None = None
        self._last_sure: Position | None = None
        self._guess: Position | None = None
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
    def to_steer_by(self) -> Position | None:
        """The position, centred on the guess if there is one.

        A current that odometry misses takes the vehicle out of sight of the route within a few
        frames. Steering by the best guess brings it back, where more frames can test that guess.
        """
        position = self.position
        if not position or not self._guess:
            return position
        guessed = self._guess.belief
        belief = position.belief.at_node(guessed.node, self.route, self.config)
        return position._replace(belief=belief.centred_on(guessed.mean), is_guess=True)

    @property
    def calibration(self) -> Calibration:
        """Of the vehicle as it is now."""
        if self.leader is None:
            return self.route.calibration or Calibration.assumed(self.config)
        return self.leader.belief.calibration(unknowns.LIVE)

    def update(self, frame: Frame) -> Estimate:
        return self.add_view(View.from_frame(frame, self.route.cell_m))

    def add_view(self, view: View) -> Estimate:
        """Of the next frame, at the route's cell size."""
        query = self._query = Query(view, self._query)
        last, self._odometry = self._odometry, (query.view.pose, query.time_s)
        step = Step.between(*(last or self._odometry), *self._odometry)
        self._others = [self._tracker.followed(each, step, query) for each in self._others]
        if self.leader:
            self._follow_leader(self.leader, step, query)
        if not (self.leader and self.leader.history.is_tracking):
            self._recent = [*self._recent, query][-_SEARCH_FRAMES:]
            self._doubt_odometry(query)
            self._try_guess(step, query)
            if self._is_worth_searching(query):
                self._others += self.search(self._recent)
            self._choose(query)
        self._update_guess(query)
        estimate = self._estimate()
        self.state = estimate.state
        if self.state == State.TRACKING:
            self._others, self._recent, self._failed_searches = [], [], 0
            self._last_sure = self.position
        return estimate

    def search(self, queries: Sequence[Query]) -> list[Hypothesis]:
        """The places on the whole route that successive frames fit, at the last, best first."""
        effort = 0
        if self._is_astray and queries[-1].features.any():
            effort, self._failed_searches = self._failed_searches, self._failed_searches + 1
        is_hopeful = any(each.history.evidence > HOPEFUL for each in self._others)
        return self._search.found(queries, self.position, effort, effort > 0 and not is_hopeful)

    def _follow_leader(self, leader: Hypothesis, step: Step, query: Query) -> None:
        if leader.history.is_recent:
            self.leader = self._tracker.followed(leader, step, query)
            return
        # The first fix after a gap has had a wide window to be lucky in: it needs a second.
        self.leader, fixed = self._tracker.outlook(leader, step, query, thorough=True)
        for each in fixed:
            history = replace(each.history, fixes=each.history.fixes[:1])
            self._others.append(replace(each, history=history.credited(_EXPECTED_CREDIT)))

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
        self._others.append(self._tracker.followed(doubting, step, query))

    def _try_guess(self, step: Step, query: Query) -> None:
        """A guess outlives its hypothesis, since the turn towards the route gives no fix."""
        if not self._guess or any(each.history.has_fix for each in self._others):
            return
        each = self._tracker.followed(Hypothesis(self._guess.belief), step, query)
        if each.history.has_fix:
            self._others.append(replace(each, history=each.history.credited(_EXPECTED_CREDIT)))

    def _update_guess(self, query: Query) -> None:
        """While the leader is vague, the guess is the latest hopeful place that it allows."""
        now, last, self._guess = (query.view.pose, query.time_s), self._guess, None
        if not self.leader or not self.leader.belief.is_vague(self.config):
            return
        best = self._others[0] if self._others else None
        is_hopeful = best and best.history.has_fix and best.history.evidence > HOPEFUL
        if best and is_hopeful and Choice(query, self.route, self.config).agree(self.leader, best):
            self._guess = Position(best.belief, *now)
        elif last and last.belief.blind_m < RUN_IN_M:
            self._guess = last.moved(*now, self.route, self.config)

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
        leader, position = self.leader, self.to_steer_by
        if leader is None or position is None:
            similarity = self._others[0].similarity if self._others else 0.0
            nowhere = Pose(*[math.nan] * 3)
            return Estimate(State.SEARCHING, nowhere, np.full((3, 3), np.nan), -1, similarity)
        pose, covariance = position.on_route(self.route, self.config)
        state = self._judge(leader, covariance)
        return Estimate(state, pose, covariance, position.belief.node, leader.similarity)

    def _judge(self, leader: Hypothesis, covariance: np.ndarray) -> State:
        if leader.history.is_tracking:
            return State.TRACKING
        doubted = leader.history.contradictions >= _MAX_CONTRADICTIONS
        too_wide = sigma_m(covariance) > self.config.lost_sigma_m
        return State.LOST if doubted or too_wide else State.COASTING
