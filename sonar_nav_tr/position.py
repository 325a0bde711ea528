"""What the localizer hands to guidance, and the two ways to have one without a sonar fix."""

import base64
import math
from typing import NamedTuple

import numpy as np

from sonar_core.geodesy import relative_pose
from sonar_core.ping import Odometry
from sonar_core.pose import Pose
from sonar_nav_tr import unknowns
from sonar_nav_tr.belief import Belief, Step
from sonar_nav_tr.config import LocalizerConfig
from sonar_nav_tr.route import Route

RUN_IN_M = 200.0
"""Without a DVL the current is unknown until the first fix, and the turn for home gives none."""
_AT_END = unknowns.pose_variances(0.02, 0.02)
_SATELLITE_M, _COMPASS_DEG = 5.0, 3.0
"""The two dives' satellite fixes, and their compasses, may differ by this much."""
_FARTHEST_M = 10_000.0
_PARALLAX = 0.01
"""Relief shifts the picture by about this share of the distance between the tracks."""
_SIDESLIP_M = 150.0
"""The stretch of a route that shows whether its odometry saw the current."""


class SatelliteFix(NamedTuple):
    crs: str
    """Of the odometry."""
    odometry: Odometry
    since_m: float
    """Travel from the fix to that odometry."""


class Position(NamedTuple):
    """A belief, and the odometry of the moment that it is for."""

    belief: Belief
    odometry: Pose
    time_s: float
    confirmed: bool = False
    """By sonar, and not lost since."""
    trust_m: float = math.inf
    """As in its History."""
    is_guess: bool = False
    """It is centred on a place that is being tried, because the route may be in sight there."""

    @property
    def stands(self) -> bool:
        """A position that was found by search, and is never confirmed again, loses its standing."""
        return self.belief.blind_m <= self.trust_m

    @property
    def is_running_in(self) -> bool:
        """It is wide because the current is still being looked for."""
        return self.is_guess or (self.belief.adrift and self.belief.blind_m < RUN_IN_M)

    def on_route(self, route: Route, config: LocalizerConfig) -> tuple[Pose, np.ndarray]:
        """The pose and its covariance in the route frame."""
        pose, covariance = self.belief.on_route(route)
        offset_m = (Pose(*route.poses[self.belief.node]).inverse() @ pose).y
        parallax_m = _PARALLAX * offset_m if self.confirmed else 0.0
        unsure_m = 0.0 if self.stands else config.lost_sigma_m
        return pose, covariance + unknowns.pose_variances(math.hypot(parallax_m, unsure_m), 0)

    @classmethod
    def at_end(cls, route: Route, config: LocalizerConfig) -> "Position":
        """Of a route that has just been taught, whose frame is the odometry's."""
        node, track = len(route) - 1, route.nodes[-1].track
        adrift = is_adrift(route, node)
        belief = Belief(*unknowns.on_one_dive(config, adrift), node, adrift)
        start = cls(
            belief.put_at(Pose(*route.poses[node].tolist()), _AT_END, node),
            track.pose(track.centre),
            float(track.time_s[track.centre]),
        )
        return start.moved(track.pose(-1), float(track.time_s[-1]), route, config)

    @classmethod
    def by_satellite(
        cls, route: Route, config: LocalizerConfig, fix: SatelliteFix
    ) -> "Position | None":
        """The route's anchor is taken to hold at its start, with drift growing from there.

        None if the two are so far apart that the anchor or the fix must be wrong.
        """
        odometry = fix.odometry
        pose = relative_pose(fix.crs, route.crs, odometry.pose) @ odometry.pose
        if not np.abs(route.places - complex(pose.x, pose.y)).min() < _FARTHEST_M:
            return None
        adrift = is_adrift(route, 0)
        belief = Belief(*unknowns.on_a_later_dive(config, adrift, route.calibration), 0, adrift)
        _, current_sigma, speed_sigma = unknowns.odometry_sigmas(config, adrift)
        share = math.hypot(current_sigma, speed_sigma, math.radians(_COMPASS_DEG))
        sigma_m = math.hypot(_SATELLITE_M, share * fix.since_m)
        belief = belief.put_at(pose, unknowns.pose_variances(sigma_m, _COMPASS_DEG), 0)
        belief = belief.at_node(route.nearest(pose.x, pose.y), route, config)
        return cls(belief, odometry.pose, odometry.time_s)

    def moved(
        self, odometry: Pose, time_s: float, route: Route, config: LocalizerConfig
    ) -> "Position":
        step = Step.between(self.odometry, self.time_s, odometry, time_s)
        belief = self.belief.moved(step, route, config)
        return self._replace(belief=belief, odometry=odometry, time_s=time_s)

    def to_values(self) -> list:
        """For JSON, in under 3 kB."""
        own = self.belief
        lower = own.covariance[np.tril_indices(unknowns.COUNT)]
        packed = base64.b85encode(np.r_[own.mean, lower].astype("<f8").tobytes()).decode()
        rest = [own.node, own.adrift, own.blind_m, own.turned, own.doubt]
        return [packed, rest, self.odometry, self.time_s, self.confirmed, self.trust_m]

    @classmethod
    def from_values(cls, values: list) -> "Position":
        packed, rest, odometry, *moment = values
        mean, lower = np.split(np.frombuffer(base64.b85decode(packed), "<f8"), [unknowns.COUNT])
        covariance = np.zeros((unknowns.COUNT, unknowns.COUNT))
        rows, columns = np.tril_indices(unknowns.COUNT)
        covariance[rows, columns] = covariance[columns, rows] = lower
        belief = Belief(np.array(mean), covariance, *rest)
        return cls(belief, Pose(*odometry), *moment)


def is_adrift(route: Route, node: int) -> bool:
    """Whether the odometry that taught this part of a route was blind to the current."""
    return not route.trail.at(route.entries_round(node, _SIDESLIP_M)).sees_current
