"""Side-scan pings, rendered by geometry."""

from collections.abc import Sequence

import cv2
import numpy as np

from sonar_core.ping import Odometry, Ping, Side
from sonar_sim.acoustics import gather, insonify, speckle
from sonar_sim.config import SonarConfig
from sonar_sim.seabed import Seabed

_FULL_SCALE, _TYPICAL = 65535, 3000


class Sidescan:
    """`seed` picks the speckle and noise, so each pass over a seabed has its own."""

    def __init__(
        self, seabed: Seabed, config: SonarConfig, seed: int = 0, water_depth_m: float = 28.0
    ) -> None:
        self._seabed, self._config, self._water_depth_m = seabed, config, water_depth_m
        self._rng = np.random.default_rng([seabed.config.seed, seed])
        self._count = round(config.range_m / config.step_m)
        self._range_m = np.arange(self._count + 8, dtype=np.float32) * np.float32(config.step_m)
        self._number = 0

    def ping(self, poses: Sequence[Odometry]) -> list[Ping]:
        """Both sides' pings from the sonar's true poses, where z is 0 at the sea's surface."""
        time_s, x, y, yaw, z, roll, _ = np.array(poses).T
        altitude_m = (self._water_depth_m + z[:, None]).astype(np.float32)
        gain = np.exp(0.03 * self._config.stripes * self._rng.standard_normal((len(poses), 1)))
        sides = []
        for side in Side:
            power = self._seabed_echo(side, x[:, None], y[:, None], yaw[:, None], altitude_m)
            power = self._receive(power, altitude_m, -z[:, None], side * roll[:, None])
            sides.append(np.minimum(_TYPICAL * gain * np.sqrt(power), _FULL_SCALE).astype("u2"))
        pings = [
            Ping(float(time_s[i]), side, self._number + i, samples[i], self._config.step_m)
            for i in range(len(poses))
            for side, samples in zip(Side, sides, strict=True)
        ]
        self._number += len(poses)
        return pings

    def _seabed_echo(
        self, side: Side, x: np.ndarray, y: np.ndarray, yaw: np.ndarray, altitude_m: np.ndarray
    ) -> np.ndarray:
        """(pings, samples), from two rays that stand for the width of the beam."""
        config, ground_m = self._config, self._range_m
        bearing = yaw + side * np.pi / 2
        spread = 0.3 * np.radians(config.beam_width_deg)
        bearing = np.r_[bearing - spread, bearing + spread]
        x, y = np.r_[x, x] + np.cos(bearing) * ground_m, np.r_[y, y] + np.sin(bearing) * ground_m
        height_m, strength_db, _ = self._seabed.sample(x, y, config.step_m)
        drop_m = np.r_[altitude_m, altitude_m] - height_m
        power, slant_m = insonify(drop_m, strength_db, ground_m, config.lambert)
        power = gather(power, slant_m / np.float32(config.step_m), self._count)
        return (power[: len(yaw)] + power[len(yaw) :]) / 2

    def _receive(
        self, power: np.ndarray, altitude_m: np.ndarray, depth_m: np.ndarray, roll: np.ndarray
    ) -> np.ndarray:
        """Adds what the water and the sonar do to the seabed's echo."""
        config, rng, range_m = self._config, self._rng, self._range_m[: self._count]
        # Multipath arrives late, so it lights shadows but not the water column.
        width = self._count // 6
        scattered = cv2.blur(
            power, (width, 1), anchor=(width - 1, 0), borderType=cv2.BORDER_CONSTANT
        )
        power = power + np.float32(10 ** (config.shadow_db / 10)) * scattered

        depression = np.arcsin(np.minimum(altitude_m / np.maximum(range_m, 1e-3), 1))
        beam = 0.06 + np.sinc((depression + roll - 0.4) / 0.85) ** 2
        # What time-varied gain leaves of spreading, absorption and the falling grazing angle.
        loss = np.sin(depression) ** 0.6 * np.exp(-0.8 * range_m / config.range_m)
        power = power * beam * loss

        edge = float((beam * loss)[:, -1].mean())
        noise = edge * 10 ** (config.noise_db / 10) * (0.08 + (range_m / config.range_m) ** 2)
        crosstalk = rng.random((len(power), 1)) < 0.008 * config.stripes
        power += noise * (1 + 2 * crosstalk)
        power += 0.25 * np.exp(-(((range_m - depth_m) / (2 * config.step_m)) ** 2)) * (depth_m > 0)
        power += 10 * np.exp(-((range_m / 0.2) ** 2))  # The transmit pulse.
        fish = rng.random(power.shape, np.float32) < 2e-4
        power += 0.2 * fish * (range_m < altitude_m)
        power *= np.where(rng.random((len(power), 1)) < 0.002 * config.stripes, 0.3, 1)
        return power * speckle(rng, (len(power), self._count), config.looks, (0.0, 0.45))
