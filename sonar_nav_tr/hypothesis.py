"""One guess at where the vehicle is: a Kalman filter on its pose, and the evidence for it."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from sonar_core.pose import Pose, wrap
from sonar_nav_tr.config import LocalizerConfig
from sonar_nav_tr.matchers.registration import Fix

_GATE = 16.3
"""Chi-squared with three degrees of freedom, at 99.9%."""
_CHANCE_SCORE = 2.5
_MEMORY = 0.75
_POSITION_WALK_M, _HEADING_WALK = 0.015, math.radians(0.015)
"""Over a metre of travel; they grow with its root."""


@dataclass(frozen=True, eq=False)
class Hypothesis:
    pose: Pose
    covariance: np.ndarray
    node: int
    evidence: float = 0.0
    """Recent scores over what chance gives, fading with each frame."""
    fixes: int = 0
    """A bit for each recent frame that gave a fix; the lowest is the latest frame."""
    blind_m: float = 0.0
    """Travel since the last fix."""
    contradictions: int = 0
    similarity: float = 0.0

    @property
    def sigma_m(self) -> float:
        """The standard deviation of the position in its worst direction."""
        return math.sqrt(np.linalg.eigvalsh(self.covariance[:2, :2])[-1])

    def offset_from(self, pose: Pose) -> np.ndarray:
        return np.array(
            [self.pose.x - pose.x, self.pose.y - pose.y, wrap(self.pose.yaw - pose.yaw)]
        )

    def moved(self, step: Pose, config: LocalizerConfig) -> "Hypothesis":
        pose, distance_m = self.pose @ step, math.hypot(step.x, step.y)
        lever = np.eye(3)
        lever[:2, 2] = self.pose.y - pose.y, pose.x - self.pose.x
        # Scale error and drift are steady, so their standard deviations grow with the distance.
        growth = (self.blind_m + distance_m) ** 2 - self.blind_m**2
        position = config.odometry_error**2 * growth + _POSITION_WALK_M**2 * distance_m
        heading = math.radians(config.heading_error_deg_km / 1000) ** 2 * growth
        noise = np.diag([position, position, heading + _HEADING_WALK**2 * distance_m])
        covariance = lever @ self.covariance @ lever.T + noise
        return replace(self, pose=pose, covariance=covariance, blind_m=self.blind_m + distance_m)

    def anchored(self, node: int, skipped_m: float, config: LocalizerConfig) -> "Hypothesis":
        """At another node. The route drifted over the `skipped_m` that the vehicle did not fly."""
        drift = _drift(skipped_m, config) if skipped_m else 0
        return replace(self, node=node, covariance=self.covariance + drift)

    def missed(self, similarity: float, contradicted: bool) -> "Hypothesis":
        return replace(
            self,
            evidence=self.evidence * _MEMORY * (0.5 if contradicted else 1),
            fixes=self.fixes << 1 & 0xFF,
            contradictions=self.contradictions + contradicted,
            similarity=similarity,
        )

    def corrected(self, fix: Fix, similarity: float) -> "Hypothesis":
        innovation, total = -self.offset_from(fix.pose), self.covariance + fix.covariance
        # A fix outside the gate shows that odometry has done worse than its settings say.
        surprise = max(1.0, float(innovation @ np.linalg.solve(total, innovation)) / _GATE)
        prior = self.covariance * (1 if surprise == 1 else 10 * surprise)
        gain = np.linalg.solve(prior + fix.covariance, prior).T
        x, y, yaw = (self.pose + gain @ innovation).tolist()
        return Hypothesis(
            Pose(x, y, wrap(yaw)),
            prior - gain @ prior,
            self.node,
            evidence=self.evidence * _MEMORY + fix.score - _CHANCE_SCORE,
            fixes=self.fixes << 1 & 0xFF | 1,
            similarity=similarity,
        )

    def admits(self, other: "Hypothesis", apart_m: float, config: LocalizerConfig) -> bool:
        """Whether both may be right, on nodes that are `apart_m` apart along the route."""
        difference = self.offset_from(other.pose)
        total = self.covariance + other.covariance + _drift(apart_m, config)
        total = total + np.diag([0.5, 0.5, math.radians(0.5)]) ** 2
        return float(difference @ np.linalg.solve(total, difference)) < _GATE


class Position(NamedTuple):
    """A hypothesis, and the odometry of the frame that it is for."""

    hypothesis: Hypothesis
    odometry: Pose

    def to_values(self) -> list:
        own = self.hypothesis
        return [own.pose, own.covariance.tolist(), own.node, own.blind_m, self.odometry]

    @classmethod
    def from_values(cls, values: list) -> "Position":
        pose, covariance, node, blind_m, odometry = values
        return cls(
            Hypothesis(Pose(*pose), np.array(covariance), node, blind_m=blind_m), Pose(*odometry)
        )


def _drift(distance_m: float, config: LocalizerConfig) -> np.ndarray:
    heading = math.radians(config.heading_error_deg_km / 1000) * distance_m
    return np.diag([config.odometry_error * distance_m] * 2 + [heading]) ** 2
