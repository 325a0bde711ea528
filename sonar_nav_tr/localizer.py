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
from sonar_nav_tr.config import LocalizerConfig
from sonar_nav_tr.hypothesis import Hypothesis, Position
from sonar_nav_tr.matchers.index import Index
from sonar_nav_tr.matchers.registration import Query, register
from sonar_nav_tr.matchers.taught_seabed import TaughtSeabed
from sonar_nav_tr.route import Route
from sonar_nav_tr.view import View

CONFIRMED = 6.0
"""The evidence that a new position needs, and its least lead over any rival."""
_SEARCH_LUCK, _SEARCH_SCORE = 2.0, 6.5
"""The evidence and the score that the best of a whole route's places gets by chance."""
_SEARCH_FRAMES = 3
_MAX_HYPOTHESES = 6
_MAX_CONTRADICTIONS = 3
_PARALLAX = 0.01
"""A sloping seabed shifts the picture by about this share of the distance between the tracks."""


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


class Localizer:
    def __init__(self, route: Route, config: LocalizerConfig | None = None) -> None:
        self.route, self.config = route, config or LocalizerConfig()
        self._seabed, self._along_m = TaughtSeabed(route), route.along_m
        self.index, self._places = Index(route), None
        if self.config.matcher:
            from sonar_nav_tr.matchers.places import PlaceMatcher

            self._places = PlaceMatcher(Path(self.config.matcher), route)
        self.reset()

    def reset(self) -> None:
        self.leader: Hypothesis | None = None
        """The position in use. It changes only to one that several frames agree on."""
        self._others: list[Hypothesis] = []
        self._recent: list[Query] = []
        self._odometry: Pose | None = None
        self.state, self._failed_searches = State.SEARCHING, 0

    def seed(self, position: Position) -> None:
        """Starts from a known position, such as the end of a route that has just been taught."""
        self.reset()
        self.leader, self._odometry = position
        self.state = State.COASTING

    @property
    def position(self) -> Position | None:
        return Position(self.leader, self._odometry) if self.leader and self._odometry else None

    def update(self, frame: Frame) -> Estimate:
        query = Query(View.from_frame(frame, self.route.cell_m))
        step = (self._odometry or frame.pose).inverse() @ frame.pose
        self._odometry = frame.pose
        self._others = [self._follow(each, step, query)[1] for each in self._others]
        if self.leader:
            self._follow_leader(self.leader, step, query)
        if not self._is_tracking():
            self._recent = [*self._recent, query][-_SEARCH_FRAMES:]
            self._others += self.search(self._recent)
            self._choose()
        self.state = self._judge()
        if self.state == State.TRACKING:
            self._others, self._recent, self._failed_searches = [], [], 0
        return self._estimate()

    def search(self, queries: Sequence[Query]) -> list[Hypothesis]:
        """The places on the whole route that successive frames fit, at the last, best first.

        The frames are searched for together, and then each must fit the place by itself.
        """
        urgent = bool(queries[-1].features.any()) and self.state in (State.SEARCHING, State.LOST)
        effort = self._failed_searches * urgent
        self._failed_searches += urgent
        view = View.joined([query.view for query in queries])
        turn = self.leader.pose.yaw - queries[-1].view.pose.yaw if self.leader else 0.0
        shortlist = self._places.shortlist(queries[-1].view) if self._places else None
        prior = np.diag([2 * self.route.cell_m] * 2 + [math.radians(0.5)]) ** 2
        found = []
        for node, pose, score in self.index.search(view, turn, effort, shortlist):
            each, odometry = Hypothesis(pose, prior, node), view.pose
            for count, query in enumerate(queries):
                if count > 1 and not each.fixes:
                    break
                each = self._follow(each, odometry.inverse() @ query.view.pose, query)[1]
                odometry = query.view.pose
            if each.fixes:
                # The coarse search saw broader shapes than the fixes did, so it counts a little.
                coarse = min(max(score - _SEARCH_SCORE, -1.0), 1.0)
                found.append(replace(each, evidence=each.evidence - _SEARCH_LUCK + coarse))
        return sorted(found, key=lambda each: -each.evidence)

    def _follow(self, last: Hypothesis, step: Pose, query: Query) -> tuple[Hypothesis, Hypothesis]:
        """The hypothesis at this frame: without the frame's fix, and with it if there is one."""
        moved = last.moved(step, self.config)
        moved = moved.anchored(*self._nearest(moved, math.hypot(step.x, step.y)), self.config)
        match = register(query, self._seabed, moved.node, moved.pose, moved.covariance)
        missed = moved.missed(match.similarity, match.contradicts)
        return missed, moved.corrected(match.fix, match.similarity) if match.fix else missed

    def _follow_leader(self, leader: Hypothesis, step: Pose, query: Query) -> None:
        missed, self.leader = self._follow(leader, step, query)
        if self.leader is not missed and not leader.fixes & 0b11:
            # The first fix after a gap has had a wide window to be lucky in: it needs a second.
            self._others.append(replace(self.leader, evidence=self.leader.evidence + 2))
            self.leader = missed

    def _nearest(self, hypothesis: Hypothesis, travel_m: float) -> tuple[int, float]:
        """The node to match against, and how much of the route a change of branch skips."""
        poses, pose = self.route.poses, hypothesis.pose
        apart_m = np.abs(self._along_m - self._along_m[hypothesis.node])
        skipped_m = np.maximum(apart_m - 2 * travel_m - 40, 0)
        # Seabed seen from another direction looks different, so a parallel node is worth a detour.
        cost = np.hypot(poses[:, 0] - pose.x, poses[:, 1] - pose.y) + np.minimum(skipped_m / 10, 15)
        node = int(np.argmin(cost + 8 * np.abs(np.sin(poses[:, 2] - pose.yaw))))
        return node, float(skipped_m[node])

    def _choose(self) -> None:
        """Keeps the best distinct hypotheses, and promotes one that is confirmed and unrivalled."""
        kept: list[Hypothesis] = []
        for each in sorted(self._others, key=lambda other: -other.evidence):
            if (
                each.fixes & 0b11111
                and each.evidence > 0
                and not any(self._agree(each, other) for other in kept)
            ):
                kept.append(each)
        self._others = kept[:_MAX_HYPOTHESES]
        if not kept or not kept[0].fixes & 1 or kept[0].fixes.bit_count() < 2:
            return
        best, rivals = kept[0], kept[1:]
        leader, expected = self.leader, False
        if leader and (expected := self._agree(leader, best)):
            # Odometry rules out the places that look alike but lie elsewhere.
            rivals = [each for each in rivals if self._agree(leader, each)]
        lead = best.evidence - max((1.5 * each.evidence for each in rivals), default=0)
        if lead >= CONFIRMED and (expected or best.fixes & 0b10):
            self.leader, self._others = best, []

    def _agree(self, a: Hypothesis, b: Hypothesis) -> bool:
        return a.admits(b, abs(self._along_m[a.node] - self._along_m[b.node]), self.config)

    def _is_tracking(self) -> bool:
        return bool(self.leader and self.leader.fixes & 1 and self.leader.fixes & 0b110)

    def _judge(self) -> State:
        if self.leader is None:
            return State.SEARCHING
        if self._is_tracking():
            return State.TRACKING
        doubted = self.leader.contradictions >= _MAX_CONTRADICTIONS
        too_wide = self.leader.sigma_m > self.config.lost_sigma_m
        return State.LOST if doubted or too_wide else State.COASTING

    def _estimate(self) -> Estimate:
        if self.leader is None:
            similarity = self._others[0].similarity if self._others else 0.0
            return Estimate(
                self.state, Pose(*[math.nan] * 3), np.full((3, 3), np.nan), -1, similarity
            )
        pose, node = self.leader.pose, self.leader.node
        offset_m = (Pose(*self.route.poses[node]).inverse() @ pose).y
        covariance = self.leader.covariance + np.diag([1.0, 1.0, 0.0]) * (_PARALLAX * offset_m) ** 2
        return Estimate(self.state, pose, covariance, node, self.leader.similarity)
