"""The shape of an old wreck: an open hull with its frames and machinery, often in pieces."""

import numpy as np

_PLATE = 0.018
"""Half the thickness of a wall or a spar, where the hull is 2 long."""


def broken_hull(u: np.ndarray, v: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, float]:
    """`u` runs from -1 at the stern to 1 at the bow. Gives a `Shape` in those units."""
    beam, deck = rng.uniform(0.1, 0.3), rng.uniform(0.05, 0.2)
    u, v = _parted(u, v, beam, rng)
    bow = 1 - np.abs(u) ** rng.uniform(2.2, 7)
    stern = np.sqrt(np.maximum(1 - (u / rng.uniform(1, 1.2)) ** 8, 0))
    half_width = beam * np.where(u > 0, bow, stern)
    in_hull = (np.abs(v) < half_width) & (np.abs(u) < 1)
    is_side = np.abs(v) > half_width - _PLATE * rng.uniform(1, 2)

    inside = np.maximum(_frames(u, v, rng), _decks(u, v, beam, rng))
    standing = np.where(is_side, 1.0, np.maximum(inside, _machinery(u, v, beam, rng)))
    heel = 1 + rng.uniform(-0.7, 0.7) * v / beam
    knots = rng.uniform(rng.uniform(-0.2, 0.8), 1.1, 7)
    left_of_it = np.interp(u, np.linspace(-1, 1, len(knots)), knots).clip(0.05, None)
    height = deck * in_hull * heel * left_of_it * standing
    height = np.maximum(height, deck * _spars(u, v, beam, rng))
    return (height + in_hull * _masts(u, v, rng)).astype(np.float32), 0.3 * deck


def _parted(
    u: np.ndarray, v: np.ndarray, beam: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The coordinates of a hull whose fore part may have broken off and swung aside."""
    if rng.random() < 0.6:
        return u, v
    at, gap, swing = rng.uniform(-0.4, 0.5), rng.uniform(0, 0.12), rng.normal(0, 0.25)
    beyond = u - at - rng.normal(0, 0.4) * v
    sideways = rng.normal(0, 0.4 * beam) + swing * beyond
    far_away = 9.0
    return u, np.where(beyond > gap, v + sideways, np.where(beyond > 0, far_away, v))


def _frames(u: np.ndarray, v: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Ribs, bulkheads and a keel, on the floor of the hull."""
    ribs = np.sin(u * rng.uniform(25, 70)) > 0.5
    bulkheads = np.abs(u[..., None] - rng.uniform(-0.9, 0.8, rng.integers(1, 7))).min(-1) < _PLATE
    keel = (np.abs(v) < _PLATE) * rng.uniform(0, 0.8)
    return np.maximum.reduce([0.15 + rng.uniform(0, 0.6) * ribs, 0.9 * bulkheads, keel])


def _decks(u: np.ndarray, v: np.ndarray, beam: float, rng: np.random.Generator) -> np.ndarray:
    """What is left of the deck, with the hatches of its holds."""
    start, end = np.sort(rng.uniform(-1.8, 1.8, 2))
    is_hatch = (np.sin(u * rng.uniform(9, 22) + rng.uniform(0, 7)) > 0) & (np.abs(v) < 0.55 * beam)
    return 0.9 * ((u > start) & (u < end) & ~is_hatch)


def _machinery(u: np.ndarray, v: np.ndarray, beam: float, rng: np.random.Generator) -> np.ndarray:
    """Deckhouses, boilers and winches."""
    height = np.zeros(u.shape)
    lows, highs = (-0.85, -0.4, 0.02, 0.15, 0.6), (0.8, 0.4, 0.14, 0.6, 2.0)
    for at, aside, length, width, top in rng.uniform(lows, highs, (rng.integers(7), 5)):
        is_in = (np.abs(u - at) < length) & (np.abs(v / beam - aside) < width)
        height = np.maximum(height, top * is_in)
    return height


def _spars(u: np.ndarray, v: np.ndarray, beam: float, rng: np.random.Generator) -> np.ndarray:
    """Fallen masts and plates, across the hull and beside it."""
    height = np.zeros(u.shape)
    lows, highs = (-0.8, -1.2, 0, 0.04, 0.6, 0.2), (0.8, 1.2, np.pi, 0.2, 2.5, 0.9)
    for at, aside, yaw, length, thickness, top in rng.uniform(lows, highs, (rng.integers(9), 6)):
        along = (u - at) * np.cos(yaw) + (v - aside * beam) * np.sin(yaw)
        across = (v - aside * beam) * np.cos(yaw) - (u - at) * np.sin(yaw)
        is_in = (np.abs(along) < length) & (np.abs(across) < thickness * _PLATE)
        height = np.maximum(height, top * is_in)
    return height


def _masts(u: np.ndarray, v: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """They hardly show, but cast long, thin shadows."""
    height = np.zeros(u.shape)
    for at, top in rng.uniform((-0.7, 0.1), (0.7, 0.3), (rng.choice([0, 0, 1, 3]), 2)):
        height = np.maximum(height, top * (np.hypot(u - at, v) < _PLATE))
    return height
