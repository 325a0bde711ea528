"""The place to steer by while an unknown current makes the position vague.

Such a current takes the vehicle out of sight of the route within a few frames, and those may all
match faintly. Steering by the best of them brings it back, where more frames can test the guess.
"""

from typing import NamedTuple

from sonar_nav_tr.belief import Belief, sigma_m
from sonar_nav_tr.choice import HOPEFUL
from sonar_nav_tr.config import LocalizerConfig
from sonar_nav_tr.hypothesis import Hypothesis
from sonar_nav_tr.matchers.query import Query
from sonar_nav_tr.position import RUN_IN_M, Position
from sonar_nav_tr.route import Route

_OUT_OF_SIGHT_REACHES = 0.75
"""At this standard deviation, in reaches of the sonar, the route may well be out of sight."""


class Guess(NamedTuple):
    position: Position
    evidence: float
    """That its hypothesis had when it last matched."""

    def moved(self, query: Query, route: Route, config: LocalizerConfig) -> "Guess | None":
        """None once it has gone too far without a match."""
        if self.position.belief.blind_m >= RUN_IN_M:
            return None
        position = self.position.moved(query.view.pose, query.time_s, route, config)
        return self._replace(position=position)

    def is_worth_steering_by(self, leader: Belief, reach_m: float) -> bool:
        """A faint one is followed only when holding on is no longer likely to bring a better."""
        is_last_chance = sigma_m(leader.covariance) > _OUT_OF_SIGHT_REACHES * reach_m
        return self.evidence > HOPEFUL or is_last_chance


def is_better(hypothesis: Hypothesis, guess: Guess | None) -> bool:
    """It has just matched, and is either hopeful or the best so far."""
    to_beat = min(guess.evidence, HOPEFUL) if guess else 0.0
    return hypothesis.history.has_fix and hypothesis.history.evidence > to_beat
