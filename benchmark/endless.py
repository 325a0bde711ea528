"""Plain side-scan pings over mottled seabed, made fast enough for hours and gigabytes of them."""

from collections.abc import Iterator

import cv2
import numpy as np

from sonar_core.ping import Altitude, Odometry, Ping, Reading, Side
from sonar_sim.noise import Area

_BLOCK, _CELL_M, ALTITUDE_M = 256, 0.25, 6.0


def run(
    from_m: float,
    to_m: float,
    start_s: float = 100.0,
    range_m: float = 30.0,
    samples: int = 240,
    speed_m_s: float = 1.5,
    ping_hz: float = 5.0,
    pings_a_pose: int = 1,
) -> Iterator[Reading]:
    """Along the x axis, either way. Each place looks the same on every run, but for speckle."""
    way, rng = np.sign(to_m - from_m), np.random.default_rng(round(start_s))
    across = np.arange(range_m, -range_m, -_CELL_M)
    slant_m = np.arange(samples) * range_m / samples
    ground_m = np.sqrt(np.maximum(slant_m**2 - ALTITUDE_M**2, 0))
    echo = np.where(slant_m > ALTITUDE_M, 2000, 40).astype("f4")
    speckle = np.sqrt(rng.gamma(2, 0.5, (8 * _BLOCK, samples))).astype("f4")
    count = round(abs(to_m - from_m) / speed_m_s * ping_hz) + 1
    for first in range(0, count, _BLOCK):
        numbers = np.arange(first, min(first + _BLOCK, count))
        x = from_m + way * numbers * speed_m_s / ping_hz
        seabed = np.exp(0.25 * Area(0, x, across, _CELL_M).fractal("mottling", 4, 3, 1)).T
        sides = {}
        for side in Side:
            columns, rows = np.meshgrid((range_m - way * side * ground_m) / _CELL_M, range(len(x)))
            level = cv2.remap(seabed, columns.astype("f4"), rows.astype("f4"), cv2.INTER_LINEAR)
            sides[side] = (level * echo * rng.choice(speckle, len(x))).astype("u2")
        for row, number in enumerate(numbers.tolist()):
            time_s = start_s + number / ping_hz
            if number % pings_a_pose == 0:
                yield Odometry(time_s, float(x[row]), 0.0, 0.0 if way > 0 else np.pi, -20.0)
                yield Altitude(time_s, ALTITUDE_M)
            for side in Side:
                yield Ping(time_s, side, number, sides[side][row], range_m / samples)
