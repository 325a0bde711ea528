"""How a hypothesis is taken on to the next frame, and how that frame bears on it."""

from typing import NamedTuple

from sonar_core.pose import Pose
from sonar_nav_tr.belief import Step
from sonar_nav_tr.config import LocalizerConfig
from sonar_nav_tr.history import History
from sonar_nav_tr.hypothesis import Hypothesis
from sonar_nav_tr.matchers.peak import MIN_SCORE
from sonar_nav_tr.matchers.query import Query
from sonar_nav_tr.matchers.registration import Match, Registration
from sonar_nav_tr.matchers.taught_seabed import TaughtSeabed
from sonar_nav_tr.route import Route
from sonar_nav_tr.starts import THOROUGH, USUAL, Start, Starts

_SAME_TRACK = 0.2
"""As a share of the reach to one side."""
_SUFFICIENT_SCORE = 12.0
"""A reading that scores this much is taken, and the other is not tried."""
_LEAST_FIRST_SCORE = 1.0
"""A first fix after a gap only starts a hypothesis, which later frames must bear out. So it may be
little more than the luck of its search."""


class Outlook(NamedTuple):
    """What a frame may have done for a hypothesis."""

    missed: Hypothesis
    fixed: list[Hypothesis]
    """One for each place where it fits."""


class Tracker:
    def __init__(self, route: Route, config: LocalizerConfig) -> None:
        self._route, self._seabed, self._config = route, TaughtSeabed(route), config

    def followed(self, last: Hypothesis, step: Step, query: Query) -> Hypothesis:
        """With the frame's fix, if the likeliest place gives one."""
        missed, fixed = self.outlook(last, step, query, thorough=False)
        return fixed[0] if fixed else missed

    def outlook(self, last: Hypothesis, step: Step, query: Query, thorough: bool) -> Outlook:
        belief = last.belief.moved(step, self._route, self._config)
        if query.sounding:
            belief = belief.sounded(query.sounding)
        effort = THOROUGH if thorough else USUAL
        starts = Starts(belief, query, self._seabed, self._config).best(effort)
        tried = [self._matched(start, last.history, query) for start in starts]

        fixed = []
        for start, (match, relief) in zip(starts, tried, strict=True):
            if match.fix:
                corrected = start.placement.corrected(start.prior, match.fix, start.near)
                history = last.history.with_fix(match.fix, query.length_m, relief)
                fixed.append(Hypothesis(corrected, history, match.similarity))
        likeliest, _ = tried[0]
        # A vague belief allows more places than were tried, so a miss says nothing against it.
        contradicted = likeliest.contradicts and not belief.is_vague(self._config)
        history = last.history.with_miss(contradicted)
        return Outlook(Hypothesis(belief, history, likeliest.similarity, likeliest.overlaps), fixed)

    def _matched(self, start: Start, history: History, query: Query) -> tuple[Match, bool]:
        """The match, and whether it read the detail as relief."""
        node, tried = start.prior.node, []
        for relief in self._readings(start, history, query):
            tried.append(Registration(query, self._seabed, node, start.predicted, relief))
            if tried[-1].score >= _SUFFICIENT_SCORE:
                break
        best = max(tried, key=lambda each: each.score)
        least_score = MIN_SCORE if history.is_recent else _LEAST_FIRST_SCORE
        if best.score >= least_score:
            return best.fixed(), best.relief
        as_relief = next(each for each in tried if each.relief)
        return as_relief.missed(), as_relief.relief

    def _readings(self, start: Start, history: History, query: Query) -> list[bool]:
        """Seabed between two tracks that lie apart is seen from opposite sides.

        Whether its detail is relief or reflectivity then matters. What fitted last is first.
        """
        node_pose = Pose(*self._route.poses[start.prior.node])
        off_track_m = (node_pose.inverse() @ start.near.pose).y
        if abs(off_track_m) > _SAME_TRACK * query.reach_m:
            return [history.relief, not history.relief]
        return [True]
