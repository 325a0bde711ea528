"""Side-scan pings, rendered by geometry."""

from collections.abc import Sequence

import cv2
import numpy as np

from sonar_core.ping import Odometry, Ping, Side
from sonar_sim import pinger
from sonar_sim.acoustics import gather, insonify, speckle
from sonar_sim.config import SonarConfig
from sonar_sim.seabed import Seabed

_FULL_SCALE, _TYPICAL = 65535, 3000
_GAIN_JITTER, _CROSSTALK_CHANCE, _DROPOUT_CHANCE, _DROPOUT = 0.03, 0.008, 0.002, 0.3
"""From ping to ping, with `stripes` at 1. A dropout leaves the last share of the power."""
_BEAM_DEPRESSION, _BEAM_WIDTH, _SIDELOBES = 0.4, 0.85, 0.06
"""Radians to the beam's axis and on to its first null, and the power outside it."""
_SURFACE_ECHO, _TRANSMIT_PULSE, _TRANSMIT_PULSE_M = 0.25, 10, 0.2
_FISH_ECHO, _FISH_CHANCE = 0.2, 2e-4
_SPECKLE_SMEAR = (0.0, 0.45)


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
        """The pings from the vehicle's true poses, where z is 0 at the sea's surface."""
        config = self._config
        time_s, x, y, yaw, z, roll, pitch = np.array(poses).T[:, :, None]
        place = x + 1j * y + np.exp(1j * yaw) * complex(config.mount_x_m, config.mount_y_m)
        ahead = np.exp(1j * (yaw + np.radians(config.mount_yaw_deg)))
        altitude_m = self._water_depth_m + z - self._seabed.plane_m(place.real, place.imag)
        # Nose down, the fan meets the seabed astern, and on a slope its nearest point is uphill.
        rise = self._seabed.gradient / ahead
        astern_m = altitude_m * np.tan(pitch) / (1 - rise.real * np.tan(pitch))
        below_m = (altitude_m + astern_m * rise.real) / np.cos(pitch)
        tilt = np.arctan(rise.imag)
        nearest = place + ahead * (1j * below_m * np.sin(tilt) * np.cos(tilt) - astern_m)
        nearest_m = (below_m * np.cos(tilt)).astype(np.float32)

        gain = np.exp(_GAIN_JITTER * config.stripes * self._rng.standard_normal((len(poses), 1)))
        foreign = self._foreign(len(poses))
        sides = {}
        for side in Side:
            if config.dead not in (side.name.lower(), "both"):
                power = self._seabed_echo(nearest, 1j * side * ahead * np.cos(tilt), nearest_m)
                power = self._receive(power, nearest_m, -z, side * (roll - tilt))
                amplitude = gain * np.sqrt(power)
                amplitude = np.hypot(amplitude, foreign * np.median(amplitude[:, ::8]))
                sides[side] = np.minimum(_TYPICAL * amplitude, _FULL_SCALE).astype("u2")
        stamps_s = (time_s[:, 0] + config.stamp_delay_s).tolist()
        stated_step_m = config.step_m * (1 + config.sound_speed_error)
        pings = [
            Ping(stamp_s, side, self._number + i, samples[i], stated_step_m)
            for i, stamp_s in enumerate(stamps_s)
            for side, samples in sides.items()
        ]
        self._number += len(poses)
        return pings

    def _foreign(self, count: int) -> np.ndarray | float:
        """(pings, samples): another pinger's amplitude, against the median echo."""
        if not self._config.pinger_period:
            return 0.0
        numbers = self._number + np.arange(count)
        length = pinger.PULSE_M / self._config.step_m
        heard = pinger.pulses(numbers, self._count, self._config.pinger_period, length)
        return pinger.LOUDNESS * heard

    def _seabed_echo(
        self, nearest: np.ndarray, outward: np.ndarray, nearest_m: np.ndarray
    ) -> np.ndarray:
        """(pings, samples), from two rays that stand for the width of the beam.

        Places are east + i north, and `outward` is what a metre down the slope covers of them.
        """
        config, ground_m = self._config, self._range_m
        spread = np.exp(0.3j * np.radians(config.beam_width_deg))
        places = np.r_[nearest, nearest] + np.r_[outward / spread, outward * spread] * ground_m
        height_m, strength_db, _ = self._seabed.sample(places.real, places.imag, config.step_m)
        drop_m = np.r_[nearest_m, nearest_m] - height_m
        power, slant_m = insonify(drop_m, strength_db, ground_m, config.lambert)
        power = gather(power, slant_m / np.float32(config.step_m), self._count)
        return (power[: len(nearest)] + power[len(nearest) :]) / 2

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
        beam = _SIDELOBES + np.sinc((depression + roll - _BEAM_DEPRESSION) / _BEAM_WIDTH) ** 2
        # What time-varied gain leaves of spreading, absorption and the falling grazing angle.
        loss = np.sin(depression) ** 0.6 * np.exp(-0.8 * range_m / config.range_m)
        power = power * beam * loss

        edge = float((beam * loss)[:, -1].mean())
        noise = edge * 10 ** (config.noise_db / 10) * (0.08 + (range_m / config.range_m) ** 2)
        crosstalk = rng.random((len(power), 1)) < _CROSSTALK_CHANCE * config.stripes
        power += noise * (1 + 2 * crosstalk)
        from_surface = (range_m - depth_m) / (2 * config.step_m)
        power += _SURFACE_ECHO * np.exp(-(from_surface**2)) * (depth_m > 0)
        power += _TRANSMIT_PULSE * np.exp(-((range_m / _TRANSMIT_PULSE_M) ** 2))
        fish = rng.random(power.shape, np.float32) < _FISH_CHANCE
        power += _FISH_ECHO * fish * (range_m < altitude_m)
        dropped = rng.random((len(power), 1)) < _DROPOUT_CHANCE * config.stripes
        power *= np.where(dropped, _DROPOUT, 1)
        return power * speckle(rng, (len(power), self._count), config.looks, _SPECKLE_SMEAR)
