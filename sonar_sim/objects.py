"""Things that lie on the seabed: boulders, and five classes of man-made target."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from sonar_sim.config import SeabedConfig
from sonar_sim.noise import Area
from sonar_sim.patch import TARGETS, Label, Patch
from sonar_sim.wreckage import broken_hull

LENGTHS_M = {
    Label.VESSEL: (7.0, 30.0),
    Label.AIRCRAFT: (7.0, 16.0),
    Label.CLUTTER: (0.6, 1.6),
    Label.DEBRIS: (2.0, 7.0),
    Label.ORDNANCE: (1.0, 3.0),
}
_BROKEN_BACK_CHANCE = 0.4
_WORN_FROM_M = 3
"""Only something this long shows decay on its surface."""


class Thing(NamedTuple):
    label: Label
    x: float
    y: float
    length_m: float
    yaw: float = 0.0
    seed: int = 0
    """Picks its proportions and details."""
    buried: float = 0.0
    """The share of its height that is under the sediment."""
    is_broken: bool = False
    """For a vessel: an old wreck, open and in pieces."""


def scattered(area: Area, config: SeabedConfig, reach: float = 1.0) -> Iterator[Thing]:
    """The world's own things that may touch the area; with `reach` 0, those centred in it."""
    size_m = config.boulder_size_m
    for x, y, seed in area.scatter(
        "boulders", config.boulders_ha, 30 * size_m, 6 * size_m * reach, clustered=True
    ):
        yield random_boulder(x, y, size_m, seed)
    for x, y, seed in area.scatter("targets", config.targets_ha, 200, 45 * reach):
        yield random_target(x, y, seed)


def random_boulder(x: float, y: float, typical_m: float, seed: int) -> Thing:
    rng = np.random.default_rng(seed)
    length_m = typical_m * np.exp(np.clip(rng.normal(0, 0.45), -1.1, 1.3))
    return Thing(Label.BOULDER, x, y, length_m, rng.uniform(0, 7), seed, rng.uniform(0, 0.3))


def random_target(x: float, y: float, seed: int) -> Thing:
    rng = np.random.default_rng(seed)
    label = TARGETS[rng.integers(len(TARGETS))]
    length_m = rng.uniform(*LENGTHS_M[label])
    return Thing(label, x, y, length_m, rng.uniform(0, 7), seed, rng.uniform(0, 0.5))


def place(thing: Thing, area: Area, patch: Patch, grain: np.ndarray, decay: np.ndarray) -> None:
    """`grain` and `decay` are fine and coarse unit noise over the area, for the thing's surface."""
    window, along, across = area.around(thing.x, thing.y, thing.yaw, 1.4 * thing.length_m)
    if not along.size:
        return
    rng = np.random.default_rng([thing.seed, 1])
    u, v = along / np.float32(thing.length_m / 2), across / np.float32(thing.length_m / 2)
    shape, top = (broken_hull if thing.is_broken else _SHAPES[thing.label])(u, v, rng)
    wear = decay[window] * rng.uniform(0.3, 1) * (thing.length_m > _WORN_FROM_M)
    height_m = (shape - thing.buried * top) * thing.length_m / 2
    proud = height_m > 0
    height_m = np.maximum(height_m + np.minimum(0.2 * height_m, 0.12) * wear, 0.3 * height_m)
    # Currents dig a moat round an obstacle.
    moat_m = rng.uniform(0, 0.06) * min(thing.length_m, 3.0)
    patch.height_m[window] -= moat_m * np.exp(-(((u * u + v * v) / 2.2) ** 2))
    rough = 0.035 if thing.label == Label.BOULDER else 0.015
    texture = grain[window][proud]
    patch.height_m[window][proud] += (
        height_m[proud] + np.minimum(rough * height_m[proud], 0.03) * texture
    )
    tone_db = rng.uniform(-1, 5) if thing.label == Label.BOULDER else rng.uniform(1, 7)
    patch.strength_db[window][proud] = (
        0.7 * patch.strength_db[window][proud] + tone_db + 1.5 * texture + 2.5 * wear[proud]
    )
    patch.label[window][proud] = thing.label


# Each shape takes coordinates that run from -1 to 1 along the thing. It gives a height in the
# same units, and the height of its main body.
Shape = tuple[np.ndarray, float]


def _dome(squared: np.ndarray) -> np.ndarray:
    return np.sqrt(np.maximum(1 - squared, 0))


def _box(u: np.ndarray, v: np.ndarray, at: float, length: float, width: float) -> np.ndarray:
    return (np.abs(u - at) < length) & (np.abs(v) < width)


def _boulder(u: np.ndarray, v: np.ndarray, rng: np.random.Generator) -> Shape:
    """An ellipsoid with facets knocked off it."""
    v = v / rng.uniform(0.6, 1.0)
    height = _dome(u * u + v * v)
    for bearing, slope, reach in rng.uniform((0, 0.6, 0.75), (7, 3, 1.3), (5, 3)).tolist():
        facet = (reach - u * np.cos(bearing) - v * np.sin(bearing)) * slope + 0.25
        height = np.minimum(height, np.maximum(facet, 0))
    top = rng.uniform(0.5, 1.3)
    return top * height, top


def _vessel(u: np.ndarray, v: np.ndarray, rng: np.random.Generator) -> Shape:
    beam, top = rng.uniform(0.13, 0.34), rng.uniform(0.05, 0.18)
    kink, has_broken_back = rng.normal(0, 0.2), rng.random() < _BROKEN_BACK_CHANCE
    v = v + kink * has_broken_back * np.abs(u - rng.uniform(-0.5, 0.5))
    half = beam * np.where(u > 0, 1 - np.abs(u) ** 2.4, _dome((u / 1.15) ** 4))
    hull = (np.abs(v) < half) & (np.abs(u) < 1)
    gunwale = np.abs(v) > half - 0.03
    ribs = np.sin(u * rng.uniform(20, 45)) > 0.6
    deck = np.where(u < rng.uniform(-1, 1), 0.85, 0.45 + 0.25 * ribs)
    house = _box(u, v, rng.uniform(-0.6, 0), rng.uniform(0.08, 0.22), beam / 2)
    heel = 1 + rng.uniform(-0.35, 0.35) * v / beam + 0.2 * u * u
    collapse = 1 - rng.uniform(0, 0.7) * np.exp(-(((u - rng.uniform(-1, 1)) / 0.25) ** 2))
    standing = np.where(gunwale, 1.0, deck) + rng.uniform(0, 0.8) * house
    height = top * hull * heel * collapse * standing
    fallen_plating = rng.uniform(-1, 1, (rng.choice([0, 2, 4]), 2))
    for along, across in fallen_plating.tolist():
        heap, _ = _debris(3 * u - 2.4 * along, 3 * (v - across * beam), rng)
        height = np.maximum(height, 5 * top * heap)
    return height, top


def _aircraft(u: np.ndarray, v: np.ndarray, rng: np.random.Generator) -> Shape:
    radius, sweep = rng.uniform(0.1, 0.14), rng.uniform(0, 0.4)
    girth = radius * _dome(u**6) * np.clip(1.25 + 0.8 * u, 0, 1) + 1e-6
    fuselage = 1.8 * girth * _dome((v / girth) ** 2)
    span = (v < rng.uniform(0.9, 1.25)) & (v > -rng.uniform(0.45, 1.25))  # One may have broken off.
    wings = span & (np.abs(u - 0.25 + sweep * np.abs(v)) < 0.19 - 0.08 * np.abs(v))
    tail = _box(u + sweep * np.abs(v), v, -0.85, 0.08, 0.38)
    fin = _box(u, v, -0.85, 0.1, 0.02)
    return np.maximum(fuselage, radius * (1.05 * (wings | tail) + 1.8 * fin)), 1.8 * radius


def _clutter(u: np.ndarray, v: np.ndarray, rng: np.random.Generator) -> Shape:
    """A tyre or a pot."""
    if rng.random() < 0.5:
        return 0.55 * _dome(((np.hypot(u, v) - 0.72) / 0.28) ** 2), 0.55
    return 0.7 * _box(u, v, 0, 1, rng.uniform(0.5, 0.9)), 0.7


def _debris(u: np.ndarray, v: np.ndarray, rng: np.random.Generator) -> Shape:
    """A heap of plates and beams."""
    height = np.zeros(u.shape, np.float32)
    lows, highs = (-0.35, -0.3, 0, 0.3, 0.04, 0.08), (0.35, 0.3, 7, 0.7, 0.22, 0.22)
    for x, y, yaw, length, width, top in rng.uniform(lows, highs, (5, 6)).tolist():
        along = (u - x) * np.cos(yaw) + (v - y) * np.sin(yaw)
        across = (v - y) * np.cos(yaw) - (u - x) * np.sin(yaw)
        height = np.maximum(height, _box(along, across, 0, length, width) * top * (1 + along))
    return height, 0.15


def _ordnance(u: np.ndarray, v: np.ndarray, rng: np.random.Generator) -> Shape:
    radius = rng.uniform(0.16, 0.3)
    girth = radius * np.where(u > 0.5, _dome((2 * u - 1) ** 2), u > -1) + 1e-6
    return girth * (1 + _dome((v / girth) ** 2)) * (np.abs(v) < girth - 1e-6), 2 * radius


_SHAPES: dict[Label, Callable[[np.ndarray, np.ndarray, np.random.Generator], Shape]] = {
    Label.BOULDER: _boulder,
    Label.VESSEL: _vessel,
    Label.AIRCRAFT: _aircraft,
    Label.CLUTTER: _clutter,
    Label.DEBRIS: _debris,
    Label.ORDNANCE: _ordnance,
}
