"""A vehicle with its sonar over a seabed: the source of simulated recordings."""

from collections.abc import Iterator

import numpy as np

from sonar_core.ping import Altitude, Odometry, Reading
from sonar_core.pose import Pose
from sonar_sim.config import SonarConfig, VehicleConfig
from sonar_sim.follower import Follower
from sonar_sim.seabed import Seabed
from sonar_sim.sidescan import Sidescan
from sonar_sim.vehicle import START_S, Vehicle

STEP_S = 0.2
"""Between odometry messages, and between commands."""


class Survey:
    def __init__(
        self,
        seabed: Seabed,
        sonar: SonarConfig,
        vehicle: VehicleConfig,
        seed: int = 0,
        start: Pose | None = None,
        pings_a_step: int = 2,
        steps_a_batch: int = 16,
    ) -> None:
        self.vehicle = Vehicle(vehicle, seed, start, seabed.plane_m)
        self.truth = [self.vehicle.truth()]
        """The true pose after each step."""
        self._seabed, self._config, self._step_m = seabed, vehicle, sonar.step_m
        self._water_depth_m = vehicle.depth_m + vehicle.altitude_m
        self._sonar = Sidescan(seabed, sonar, seed, self._water_depth_m)
        self._pings_a_step, self._batch = pings_a_step, pings_a_step * steps_a_batch
        self._unrendered: list[Odometry] = []

    def step(self, speed_m_s: float, turn_rate: float) -> list[Reading]:
        """Odometry at once; pings and altitude in batches, which render much faster."""
        readings: list[Reading] = [] if self.vehicle.time_s > START_S else [self.vehicle.odometry()]
        for _ in range(self._pings_a_step):
            self.vehicle.step(speed_m_s, turn_rate, STEP_S / self._pings_a_step)
            self._unrendered.append(self.vehicle.truth())
        self.truth.append(self.vehicle.truth())
        readings.append(self.vehicle.odometry())
        return readings + (self.render() if len(self._unrendered) >= self._batch else [])

    def render(self) -> list[Reading]:
        poses, self._unrendered = self._unrendered, []
        if not poses:
            return []
        time_s, x, y, _, z, _, _ = np.array(poses)[self._pings_a_step - 1 :: self._pings_a_step].T
        below_m = self._seabed.sample(x[None], y[None], self._step_m).height_m[0]
        below_m = below_m + self._seabed.plane_m(x, y)
        altitudes = map(Altitude, time_s.tolist(), (self._water_depth_m + z - below_m).tolist())
        return [*altitudes, *self._sonar.ping(poses)]

    def steer(self, follower: Follower, pose: Pose) -> list[Reading]:
        """One step along a path, for a vehicle that believes it is at `pose` on it."""
        return self.step(self._config.speed_m_s, follower.turn_rate(pose, self._config.speed_m_s))

    def fly(self, path: np.ndarray) -> Iterator[Reading]:
        """Follows (n, 2) points by dead reckoning."""
        follower = Follower(path)
        while follower.remaining_m > 0:
            yield from self.steer(follower, self.vehicle.reckoned)
        yield from self.render()
