"""A torpedo vehicle, and the odometry that drifts away from it."""

import math
from collections.abc import Callable

import numpy as np

from sonar_core.ping import Odometry
from sonar_core.pose import Pose
from sonar_sim.config import VehicleConfig

START_S = 1.0
"""Not 0, which in a message means that the time is unset."""
_CLIMB_M_S, _RUDDER_LAG_S = 0.3, 0.7
_HEEL_S = 0.2
"""Radians of roll for each radian a second of turn."""
_ROLL_PERIOD_S, _PITCH_PERIOD_S, _HEAVE_M_A_DEG = 5.3, 7.0, 0.06


class Vehicle:
    def __init__(
        self,
        config: VehicleConfig,
        seed: int = 0,
        start: Pose | None = None,
        plane_m: Callable[[float, float], float] = lambda x, y: 0.0,
    ) -> None:
        """It keeps its altitude over a seabed whose height at a place is `plane_m`."""
        self._config, self._rng = config, np.random.default_rng([seed, 2])
        self.time_s = START_S
        self.pose = self.reckoned = start or Pose()
        """Where it is, and where its odometry says that it is."""
        self.altitude_m = config.altitude_m
        """Set it to climb or dive."""
        self.twist = Pose()
        """The odometry's speeds ahead and to port, and its rate of turn."""
        self._turn_rate, self._climbed_m, self._plane_m = 0.0, 0.0, plane_m

    def step(self, speed_m_s: float, turn_rate: float, duration_s: float) -> None:
        """With a speed of 0 it drifts, and cannot turn."""
        config = self._config
        speed_m_s = max(speed_m_s, config.min_speed_m_s) if speed_m_s > 0 else 0.0
        limit = speed_m_s / config.turn_radius_m
        lag = 1 - math.exp(-duration_s / _RUDDER_LAG_S)
        self._turn_rate += (min(max(turn_rate, -limit), limit) - self._turn_rate) * lag

        turned = self._turn_rate * duration_s
        heading = self.pose.yaw + turned / 2
        moved = Pose(
            self.pose.x + (speed_m_s * math.cos(heading) + config.current_x_m_s) * duration_s,
            self.pose.y + (speed_m_s * math.sin(heading) + config.current_y_m_s) * duration_s,
            self.pose.yaw + turned,
        )
        reckoned_step = self._reckon(self.pose.inverse() @ moved, speed_m_s, turned, duration_s)
        self.reckoned @= reckoned_step
        self.twist = Pose(*(each / duration_s for each in reckoned_step))
        self.pose, self.time_s = moved, self.time_s + duration_s

        owed_m = self.altitude_m - config.altitude_m - self._climbed_m
        limit_m = _CLIMB_M_S * duration_s
        self._climbed_m += min(max(owed_m, -limit_m), limit_m)

    def _reckon(self, step: Pose, speed_m_s: float, turned: float, duration_s: float) -> Pose:
        """What odometry makes of a true step. A DVL sees the current, and a propeller does not."""
        config = self._config
        walk = self._rng.standard_normal(3) * math.sqrt(duration_s)
        ahead_m = step.x * (1 + config.scale_error) + config.position_walk_m * walk[0]
        port_m = step.y * (1 + config.scale_error) + config.position_walk_m * walk[1]
        if not config.dvl:
            ahead_m = speed_m_s * duration_s * (1 + config.scale_error)
            ahead_m += config.position_walk_m * walk[0]
            port_m = ahead_m * turned / 2
        drift_deg = config.heading_drift_deg_h / 3600 * duration_s
        drift = math.radians(drift_deg + config.heading_walk_deg * walk[2])
        return Pose(ahead_m, port_m, step.yaw + drift)

    def truth(self) -> Odometry:
        return self._with_depth(self.pose)

    def odometry(self) -> Odometry:
        return self._with_depth(self.reckoned)

    def _with_depth(self, pose: Pose) -> Odometry:
        time_s, wave_deg = self.time_s, self._config.wave_deg
        pitch_phase = math.tau * time_s / _PITCH_PERIOD_S
        heave_m = 0.25 * math.sin(time_s / 9) + 0.1 * math.sin(time_s / 3.7)
        heave_m += _HEAVE_M_A_DEG * wave_deg * math.cos(pitch_phase)
        roll = 0.015 * math.sin(time_s / 0.9) + _HEEL_S * self._turn_rate
        roll += math.radians(wave_deg) * math.sin(math.tau * time_s / _ROLL_PERIOD_S)
        pitch = math.radians(wave_deg) * math.sin(pitch_phase)
        z = self._plane_m(self.pose.x, self.pose.y) + self._climbed_m - self._config.depth_m
        return Odometry(time_s, *pose, z + heave_m, roll, pitch)
