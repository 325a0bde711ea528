"""A torpedo vehicle, and the odometry that drifts away from it."""

import math

import numpy as np

from sonar_core.ping import Odometry
from sonar_core.pose import Pose
from sonar_sim.config import VehicleConfig

START_S = 1.0
"""Not 0, which in a message means that the time is unset."""


class Vehicle:
    def __init__(self, config: VehicleConfig, seed: int = 0, start: Pose | None = None) -> None:
        self._config, self._rng = config, np.random.default_rng([seed, 2])
        self.time_s = START_S
        self.pose = self.reckoned = start or Pose()
        """Where it is, and where its odometry says that it is."""
        self._turn_rate = 0.0

    def step(self, speed_m_s: float, turn_rate: float, duration_s: float) -> None:
        """With a speed of 0 it drifts, and cannot turn."""
        config = self._config
        speed_m_s = max(speed_m_s, config.min_speed_m_s) if speed_m_s > 0 else 0.0
        limit = speed_m_s / config.turn_radius_m
        lag = 1 - math.exp(-duration_s / 0.7)
        self._turn_rate += (min(max(turn_rate, -limit), limit) - self._turn_rate) * lag

        turned = self._turn_rate * duration_s
        heading = self.pose.yaw + turned / 2
        moved = Pose(
            self.pose.x + (speed_m_s * math.cos(heading) + config.current_x_m_s) * duration_s,
            self.pose.y + (speed_m_s * math.sin(heading) + config.current_y_m_s) * duration_s,
            self.pose.yaw + turned,
        )
        # A DVL measures motion over the ground, so the current does not fool it.
        step = self.pose.inverse() @ moved
        walk = self._rng.standard_normal(3) * math.sqrt(duration_s)
        drift_deg = config.heading_drift_deg_h / 3600 * duration_s
        self.reckoned @= Pose(
            step.x * (1 + config.scale_error) + config.position_walk_m * walk[0],
            step.y * (1 + config.scale_error) + config.position_walk_m * walk[1],
            step.yaw + math.radians(drift_deg + config.heading_walk_deg * walk[2]),
        )
        self.pose, self.time_s = moved, self.time_s + duration_s

    def truth(self) -> Odometry:
        return self._with_depth(self.pose)

    def odometry(self) -> Odometry:
        return self._with_depth(self.reckoned)

    def _with_depth(self, pose: Pose) -> Odometry:
        heave_m = 0.25 * math.sin(self.time_s / 9) + 0.1 * math.sin(self.time_s / 3.7)
        roll = 0.015 * math.sin(self.time_s / 0.9) + 0.2 * self._turn_rate
        return Odometry(self.time_s, *pose, heave_m - self._config.depth_m, roll)
