"""Randomness that is a function of place, so that the world has no edge and needs no storing."""

import zlib
from collections.abc import Iterator
from itertools import product

import numpy as np
from scipy.special import ndtri


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


class Area:
    """A north-up patch of the world: `x` for its columns and `y`, falling, for its rows."""

    def __init__(self, seed: int, x: np.ndarray, y: np.ndarray, resolution_m: float) -> None:
        self.seed, self.x, self.y, self.resolution_m = seed, x, y, resolution_m
        self.shape = (len(y), len(x))

    def noise(self, name: str, scale_m: float) -> np.ndarray:
        """Smooth, near Gaussian, of unit variance, with features about `scale_m` across."""
        scale_m = max(scale_m, 1.1 * self.resolution_m)
        key = zlib.crc32(f"{self.seed} {name}".encode())
        columns, across = _spline_weights(self.x / scale_m + key % 97 / 97)
        rows, down = _spline_weights(self.y / scale_m + key % 89 / 89)
        return down @ (_lattice(key, rows, columns) @ across.T)

    def fractal(self, name: str, scale_m: float, octaves: int, falloff: float = 0.5) -> np.ndarray:
        weights = [falloff**octave for octave in range(octaves)]
        total = sum(w * self.noise(f"{name}{i}", scale_m / 2.3**i) for i, w in enumerate(weights))
        return np.divide(total, np.float32(np.linalg.norm(weights)))

    def patches(self, name: str, scale_m: float, share: float, edge: float) -> np.ndarray:
        """0 to 1: ragged patches over `share` of the world, with edges as soft as `edge`."""
        inside = self.fractal(name, scale_m, 5, 0.45) + np.float32(ndtri(share))
        return np.clip(inside / edge, 0, 1)

    def scatter(
        self, name: str, a_hectare: float, cell_m: float, reach_m: float, clustered: bool = False
    ) -> Iterator[tuple[float, float, int]]:
        """x, y and a seed for each object that lies within `reach_m` of the area."""
        low = np.array([self.x[0], self.y[-1]]) - reach_m
        high = np.array([self.x[-1], self.y[0]]) + reach_m
        spans = (
            range(int(a // cell_m), int(b // cell_m) + 1) for a, b in zip(low, high, strict=True)
        )
        for i, j in product(*spans) if a_hectare else ():
            rng = self.generator(f"{name} {i} {j}")
            mean = a_hectare * cell_m**2 / 1e4 * (rng.gamma(0.6) / 0.6 if clustered else 1)
            places = (rng.random((rng.poisson(mean), 2)) + np.array([i, j])) * cell_m
            seeds = rng.integers(2**62, size=len(places))
            near = ((places > low) & (places < high)).all(axis=1)
            for (x, y), seed in zip(places[near].tolist(), seeds[near].tolist(), strict=True):
                yield x, y, seed

    def generator(self, name: str) -> np.random.Generator:
        return np.random.default_rng([self.seed, zlib.crc32(name.encode())])

    def around(
        self, x: float, y: float, yaw: float, reach_m: float
    ) -> tuple[tuple[slice, slice], np.ndarray, np.ndarray]:
        """The cells near a place, and how far each is ahead of it and to its left."""
        columns = slice(*np.searchsorted(self.x, [x - reach_m, x + reach_m]))
        rows = slice(*np.searchsorted(-self.y, [-y - reach_m, -y + reach_m]))
        east, north = (self.x[columns] - x).astype("f4"), (self.y[rows, None] - y).astype("f4")
        cos, sin = np.float32(np.cos(yaw)), np.float32(np.sin(yaw))
        return (rows, columns), east * cos + north * sin, north * cos - east * sin


def _spline_weights(positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The lattice indices in reach, and (positions, indices) cubic B-spline weights."""
    whole = np.floor(positions).astype(np.int64)
    t = positions - whole
    square, cube = t**2, t**3
    taps = np.array([(1 - t) ** 3, 3 * cube - 6 * square + 4, 3 * t * (1 + t - square) + 1, cube])
    first = whole.min()
    indices = np.arange(first - 1, whole.max() + 3)
    weights = np.zeros((len(t), len(indices)), np.float32)
    columns = whole - first + np.arange(4)[:, None]
    weights[np.arange(len(t)), columns] = taps / np.sqrt(np.square(taps).sum(axis=0))
    return indices, weights


def _lattice(key: int, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """An independent unit-variance value at each integer point, by hashing it."""
    bits = rows.astype(np.uint32)[:, None] * np.uint32(0x9E3779B1) + np.uint32(key)
    bits = (bits ^ (bits >> 15)) + columns.astype(np.uint32) * np.uint32(0x85EBCA77)
    for multiplier in (0x7FEB352D, 0x846CA68B):
        bits = (bits ^ (bits >> 16)) * np.uint32(multiplier)
    two_uniforms = ((bits >> 16) + (bits & 0xFFFF)).astype(np.float32)
    return (two_uniforms / 65536 - 1) * np.float32(np.sqrt(6))
