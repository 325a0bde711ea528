"""The limits that end an order before its path does."""

import math

from sonar_core.ping import Odometry
from sonar_nav_tr.belief import sigma_m
from sonar_nav_tr.guidance import Guidance
from sonar_nav_tr.outcome import Code, Outcome

_CIRCLES = 2
"""Travel of this many turning circles without getting further along the path is circling."""
_STALL_S = 300.0


class Watch:
    """Over one order."""

    def __init__(self, guidance: Guidance) -> None:
        self._guidance = guidance
        self._last: Odometry | None = None
        self._unplaced_m = 0.0
        self._was_sure = False
        """A satellite fix far along a route starts out too wide, and is given time to narrow."""
        self._least_m = math.inf
        """The least that has been left of the path."""
        self._vain_m = self._vain_s = 0.0
        """Travel and time since then."""

    def check(self, odometry: Odometry) -> Outcome | None:
        guidance = self._guidance
        last, self._last = self._last or odometry, odometry
        travel_m = last.pose.distance(odometry.pose)
        if guidance.position is None:
            self._unplaced_m += travel_m
            return self._check_blind(self._unplaced_m)
        position, uncertain_m = guidance.position, sigma_m(guidance.covariance)
        if uncertain_m <= self._guidance.config.handover_sigma_m:
            self._was_sure = True
        elif (self._was_sure or position.confirmed) and not position.is_running_in:
            return Outcome(Code.UNCERTAIN, f"the position is uncertain by {uncertain_m:.0f} m")
        self._vain_m += travel_m
        self._vain_s += odometry.time_s - last.time_s
        if guidance.has_jumped or guidance.remaining_m < self._least_m:
            self._least_m, self._vain_m, self._vain_s = guidance.remaining_m, 0.0, 0.0
        return self._check_blind(position.belief.blind_m) or self._check_progress()

    def _check_blind(self, blind_m: float) -> Outcome | None:
        if blind_m > self._guidance.config.handover_distance_m:
            return Outcome(Code.NO_FIX, f"no fix for {blind_m:.0f} m")
        return None

    def _check_progress(self) -> Outcome | None:
        circling_m = _CIRCLES * math.tau * self._guidance.config.min_turn_radius
        if self._vain_m > circling_m or self._vain_s > _STALL_S:
            effort = f"{self._vain_m:.0f} m and {self._vain_s:.0f} s"
            return Outcome(Code.NO_PROGRESS, f"no nearer to the end of the path after {effort}")
        return None
