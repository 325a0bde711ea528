"""Where the taught vehicle truly went, given what its odometry missed. Places are x + iy."""

from typing import NamedTuple

import numpy as np

from sonar_nav_tr.route import Route

PLAIN_STEP_M = 40.0
"""A node that is this much further along the route than the vehicle went is on another branch."""
_BRANCH_COST, _MAX_BRANCH_COST_M = 0.1, 15.0
"""Drift has moved the other branch: each metre skipped counts as this much distance, to a limit."""
_CROSSING_COST_M = 8.0
"""Seabed seen from another direction looks different, so a parallel node is worth a detour."""
_LEAST_SPEED_M_S = 0.1
_STRAIGHT_ENTRIES = 2
"""The track is taken to run straight for so many entries to each side of the nearest."""


class Abreast(NamedTuple):
    """The point of the track that a place is beside."""

    apart: complex
    """From the node, by the taught odometry."""
    apart_s: float
    drifting: complex
    """The velocity that the taught odometry missed there."""
    timing: complex
    """Seconds along the track for each metre that the place moves. 0 past an end."""


class TaughtTrack(NamedTuple):
    """Measured from one node, where the true track and the route coincide."""

    node: int
    speed_error: float
    current: complex

    def drift(self, apart: np.ndarray | complex, apart_s: np.ndarray | float) -> np.ndarray:
        """How much further the taught vehicle truly went than the route says."""
        return np.asarray(self.speed_error * apart + self.current * apart_s)

    def nearest_node(self, route: Route, place: complex, yaw: float, travel_m: float) -> int:
        """For a vehicle that has gone `travel_m` since it was beside this one."""
        apart = route.places - route.places[self.node]
        places = route.places + self.drift(apart, route.elapsed_s - route.elapsed_s[self.node])
        apart_m = route.apart_m(slice(None), self.node)
        skipped_m = np.maximum(apart_m - 2 * travel_m - PLAIN_STEP_M, 0)
        cost_m = np.abs(places - place)
        cost_m += np.minimum(_BRANCH_COST * skipped_m, _MAX_BRANCH_COST_M)
        cost_m += _CROSSING_COST_M * np.abs(np.sin(route.poses[:, 2] - yaw))
        return int(cost_m.argmin())

    def abreast(self, route: Route, place: complex) -> Abreast:
        trail = route.trail.at(route.entries_round(self.node, PLAIN_STEP_M))
        apart = trail.place - route.places[self.node]
        apart_s = trail.elapsed_s - route.elapsed_s[self.node]
        offsets = place - trail.place - self.drift(apart, apart_s)
        entry = int(np.abs(offsets).argmin())

        velocity = complex(trail.velocity[entry])
        drifting = complex(self.drift(velocity, 1.0))
        over_ground = velocity + drifting
        timing = over_ground / max(abs(over_ground), _LEAST_SPEED_M_S) ** 2
        abreast_s = apart_s[entry] + (offsets[entry] * timing.conjugate()).real
        low_s = apart_s[max(entry - _STRAIGHT_ENTRIES, 0)]
        high_s = apart_s[min(entry + _STRAIGHT_ENTRIES, len(apart_s) - 1)]
        if not low_s <= abreast_s <= high_s:
            abreast_s, timing = min(max(abreast_s, low_s), high_s), 0j
        abreast = apart[entry] + velocity * (abreast_s - apart_s[entry])
        return Abreast(abreast, abreast_s, drifting, timing)
