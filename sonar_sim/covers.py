"""What may cover the sediment of one scene: ground that passes for rock, and more kinds of rock.

Sizes follow the cell, and some are drawn for the patch at hand, so neighbouring patches do not fit.
"""

from collections.abc import Callable

import cv2
import numpy as np

from sonar_sim.noise import Area, log_uniform
from sonar_sim.patch import Label, Patch
from sonar_sim.sediment import waves

Cover = Callable[[Area, Patch], None]

_PEBBLE_M = 0.07
"""Gravel is no coarser than this. Larger cells average several stones, which evens their echo."""
_COBBLE_M = 0.25
_CLOD_HEIGHT_M = (0.015, 0.07)


def gravel(area: Area, patch: Patch) -> None:
    """Bright and grainy, with glints, but too low to cast a shadow of any length."""
    rng = area.generator("gravel bed")
    cover = _region(area, "gravel bed", rng, edge=log_uniform(rng, 0.1, 1.5))
    stones = area.noise("pebbles", rng.uniform(0.4, 1) * _PEBBLE_M)
    resolved = min(_PEBBLE_M / area.resolution_m, 1)
    glints = np.maximum(area.noise("glints", _PEBBLE_M) - rng.uniform(0.8, 2.2), 0)
    grain_db = rng.uniform(0.5, 3) * stones + rng.uniform(0, 9) * glints
    patch.height_m[:] += cover * rng.uniform(0.001, 0.008) * stones
    patch.strength_db[:] += cover * (rng.uniform(-1, 6) + resolved * grain_db)


def clods(area: Area, patch: Patch) -> None:
    """Trawl gear throws up rows of low lumps, which are the same mud as lies round them."""
    rng = area.generator("clods")
    size_m = max(rng.uniform(0.3, 0.7), 1.2 * area.resolution_m)
    rows = np.cos(waves(area, "clod rows", size_m * rng.uniform(4, 14), 80 * size_m))
    lumps = area.noise("clods", size_m) * np.maximum(rows + rng.uniform(0, 1), 0)
    cover = _region(area, "clodded", rng, edge=1)
    patch.height_m[:] += cover * log_uniform(rng, *_CLOD_HEIGHT_M) * (lumps + rng.random() * rows)


def sea_grass(area: Area, patch: Patch) -> None:
    """A meadow has a sharp, raised edge as an outcrop does, but an even, fuzzy top."""
    rng = area.generator("meadow")
    cover = _region(area, "meadow", rng, edge=rng.uniform(0.08, 0.4))
    tufts = area.fractal("tufts", rng.uniform(0.05, 0.15), 2, 0.8)
    resolved = min(0.1 / area.resolution_m, 1)
    patch.height_m[:] += cover * (log_uniform(rng, 0.04, 0.4) + rng.uniform(0, 0.008) * tufts)
    patch.strength_db[:] += cover * (rng.uniform(-4, 6) + resolved * rng.uniform(0.5, 3) * tufts)


def sorted_sand(area: Area, patch: Patch) -> None:
    """Coarse sand lies in sharp-edged, bright patches, which waves work into steep ripples."""
    rng = area.generator("sorted sand")
    cover = _region(area, "sorted sand", rng, edge=log_uniform(rng, 0.03, 0.6))
    length_m = min(area.resolution_m * log_uniform(rng, 3.5, 30), 2.5)
    crests = np.cos(waves(area, "coarse ripples", length_m, length_m * log_uniform(rng, 0.9, 5)))
    steepness = rng.uniform(0.02, 0.1) * (rng.random() < 0.7)
    patch.height_m[:] += cover * (steepness * length_m * crests - rng.uniform(0, 0.1))
    patch.strength_db[:] += cover * rng.uniform(-6, 8)


def banks(area: Area, patch: Patch) -> None:
    """Smooth rises and hollows, whose far sides lie in long shadows."""
    rng = area.generator("banks")
    size_m = area.resolution_m * log_uniform(rng, 25, 90)
    patch.height_m[:] += size_m * log_uniform(rng, 0.02, 0.12) * area.noise("banks", size_m)


def reef(area: Area, patch: Patch, steepness: float = 1) -> None:
    """Heads of coral or overgrown blocks: lumps on lumps, with sand between the outlying ones."""
    rng = area.generator("reef")
    radius = log_uniform(rng, 2.5, 16)
    radius = float(np.clip(radius, 0.2 / area.resolution_m, 3 / area.resolution_m))
    cover = _region(area, "reef", rng, edge=log_uniform(rng, 0.15, 1.2))
    heads, tone = _lumps(area, "heads", radius, cover)
    is_rock = (heads > 0) | (cover > rng.uniform(0.75, 1.1))
    height = rng.uniform(0.3, 1) * heads + rng.uniform(0, 0.8) * radius * cover
    for share in (0.45, 0.2):
        knobs, own_tone = _lumps(area, f"knobs {share}", max(share * radius, 1.2), is_rock)
        height += is_rock * rng.uniform(0.2, 0.9) * knobs
        tone += 0.7 * own_tone
    patch.height_m[:] += steepness * log_uniform(rng, 0.35, 1.1) * area.resolution_m * height
    _crust(area, patch, is_rock, rng.uniform(0.3, 2) * tone, rng)


def bedrock(area: Area, patch: Patch, steepness: float = 1) -> None:
    """Low, worn rock: rough at every scale, and in ledges where its beds are tilted."""
    rng = area.generator("bedrock")
    size_m = float(np.clip(area.resolution_m * log_uniform(rng, 4, 14), 0.35, 3))
    cover = _region(area, "bedrock", rng, edge=0.25)
    relief = area.fractal("worn", size_m, 3, rng.uniform(0.4, 0.65))
    relief *= np.exp(0.4 * area.noise("wear of rock", 6 * size_m))
    if rng.random() < 0.35:
        beds = waves(area, "beds", size_m * rng.uniform(2, 7), 10 * size_m)
        relief += rng.uniform(1, 4) * (beds / (2 * np.pi) % 1)
    slope = steepness * log_uniform(rng, 0.05, 0.2)
    patch.height_m[:] += cover * size_m * slope * (relief + rng.uniform(0, 2))
    weed = area.fractal("weed", 0.8 * size_m, 3, 0.8)
    _crust(area, patch, cover > 0.15, rng.uniform(0.5, 2.5) * weed, rng)


def cobbles(area: Area, patch: Patch) -> None:
    """A field of stones too small and close to tell apart: bright specks, each with a shadow."""
    rng = area.generator("cobbles")
    radius = max(rng.uniform(0.9, 2.2), _COBBLE_M / 2 / area.resolution_m)
    cover = _region(area, "cobbles", rng, edge=log_uniform(rng, 0.05, 0.5))
    clumps = np.exp(0.3 * area.noise("crowding", 12 * area.resolution_m))
    stones, tone = _lumps(area, "cobbles", radius, cover * log_uniform(rng, 0.15, 1) * clumps)
    # Stones lie where the current has taken the sand, and its ripples with it.
    patch.height_m[:] += cover * (cv2.blur(patch.height_m, (31, 31)) - patch.height_m)
    patch.height_m[:] += log_uniform(rng, 0.3, 1.2) * area.resolution_m * stones
    stone_db = rng.uniform(2, 8) + rng.uniform(2, 4.5) * tone
    patch.strength_db[:] += cover * rng.uniform(-2, 4) + (stones > 0) * stone_db
    patch.label[cover > 0.3] = Label.ROCK


SEDIMENTS: tuple[Cover, ...] = (banks, sorted_sand, gravel, clods, sea_grass)
ROCKS: tuple[Cover, ...] = (bedrock, reef, cobbles)


def _region(area: Area, name: str, rng: np.random.Generator, edge: float) -> np.ndarray:
    """0 to 1: from a few small patches to nearly all of the scene."""
    size_m = area.resolution_m * log_uniform(rng, 30, 160)
    return area.patches(name, size_m, rng.uniform(0.1, 0.9), edge)


def _lumps(
    area: Area, name: str, radius: float, chance: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The height in cells of domes that crowd each other, and a unit random tone for each."""
    rng = area.generator(name)
    is_centre = rng.random(area.shape, np.float32) < chance / (2.5 * radius**2)
    if not is_centre.any():
        return np.zeros(area.shape, np.float32), np.zeros(area.shape, np.float32)
    distance, nearest = cv2.distanceTransformWithLabels(
        (~is_centre).view(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    distance *= 1 + 0.2 * area.noise(name, 0.7 * radius * area.resolution_m)
    size, tone = rng.standard_normal((2, nearest.max() + 1), np.float32)
    own_radius = (radius * np.exp(0.3 * size))[nearest]
    return np.sqrt(np.maximum(own_radius**2 - distance**2, 0)), tone[nearest]


def _crust(
    area: Area, patch: Patch, is_rock: np.ndarray, tone_db: np.ndarray, rng: np.random.Generator
) -> None:
    """Weed makes rock darker than sand as often as not, and bare facets glint."""
    facets = np.maximum(area.noise("crust facets", 1.3 * area.resolution_m), -0.5)
    strength_db = rng.uniform(-8, 4) + tone_db + rng.uniform(0, 3.5) * facets
    patch.strength_db[is_rock] = (0.3 * patch.strength_db + strength_db)[is_rock]
    patch.label[is_rock] = Label.ROCK
