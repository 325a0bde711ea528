"""Turns a clean scene into the picture that one of many possible sonars would give of it."""

from functools import lru_cache

import cv2
import numpy as np

from sonar_core.filters import blur, resize
from sonar_sim.acoustics import speckle
from sonar_sim.scenes import log_uniform

_SPARE = 300


def random_picture(
    power: np.ndarray, rng: np.random.Generator, background: np.ndarray | None = None
) -> np.ndarray:
    """Amplitude for a Scene's power. A real `background` amplitude gives texture and speckle."""
    rows, columns = power.shape
    # Cells to a ping, and to a range sample: either may be coarser than the grid.
    # On the outside of a turn, pings lie many cells apart.
    along = rng.choice([1, log_uniform(rng, 1, 3), log_uniform(rng, 3, 9)], p=[0.55, 0.33, 0.12])
    across = log_uniform(rng, 1, 2.5) if rng.random() < 0.15 else 1.0
    shape = (round(rows / across), round(columns / along)) if background is None else power.shape
    power = blur(resize(power, shape), rng.uniform(0.3, 0.9), rng.uniform(0.3, 0.7))
    noise = np.float32(10 ** (rng.uniform(-22, -5) / 10)) * np.median(power)
    if background is not None:
        grain = background / np.maximum(blur(background, 2.5), 1e-3)
        return np.sqrt(power * background**2 + noise * grain**2)

    ping_gain = np.exp(rng.normal(0, rng.uniform(0, 0.15), shape[1]))
    ping_gain *= np.where(
        rng.random(shape[1]) < 0.03 * (rng.random() < 0.3), rng.uniform(0.3, 3), 1
    )
    power = (power + noise) * ping_gain.astype(np.float32)
    if rng.random() < 0.25:
        power += np.median(power) * _surface_echo(shape, rng)
    top, left = rng.integers(_SPARE, size=2)
    field = _speckle_field(int(rng.integers(70)), rows + _SPARE, columns + _SPARE)
    power *= field[top : top + shape[0], left : left + shape[1]]
    if rng.random() < 0.3:  # Shells and fish: bright, with no shadow.
        power *= 1 + rng.uniform(3, 20) * (rng.random(shape) < log_uniform(rng, 2e-4, 1e-2))
    if rng.random() < 0.1:
        fish = blur(
            (rng.random(shape) < log_uniform(rng, 2e-4, 3e-3)).astype("f4"), *rng.uniform(0.7, 3, 2)
        )
        power *= 1 + np.float32(log_uniform(rng, 4, 60)) * fish / max(float(fish.max()), 1e-6)
    trend = rng.normal(0, rng.uniform(0, 0.25), (rng.integers(2, 9), rng.integers(1, 4)))
    gain = np.exp(cv2.resize(trend.astype("f4"), (columns, rows), interpolation=cv2.INTER_CUBIC))
    return resize(np.sqrt(power, dtype=np.float32), (rows, columns)) * gain


@lru_cache(70)
def _speckle_field(index: int, rows: int, columns: int) -> np.ndarray:
    """Drawing speckle costs more than the rest together, so pictures are cut from larger fields."""
    rng = np.random.default_rng([index, 5])
    smear = rng.uniform(0, 0.55, 2)
    return speckle(rng, (rows, columns), (1, 1, 1, 2, 2, 3, 6)[index % 7], (smear[0], smear[1]))


def _surface_echo(shape: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    rows, columns = np.indices(shape, np.float32)
    off = rows - rng.uniform(0, shape[0]) - rng.normal(0, 0.08) * columns
    return np.float32(log_uniform(rng, 0.5, 8)) * np.exp(-np.square(off / rng.uniform(0.7, 3)))
