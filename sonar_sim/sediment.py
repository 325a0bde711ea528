"""The ground itself: sand, mud, ripples, ridges, trawl marks, scours and rock outcrops."""

import numpy as np

from sonar_sim.config import SeabedConfig
from sonar_sim.noise import Area
from sonar_sim.patch import Label, Patch


def ground(area: Area, config: SeabedConfig) -> Patch:
    mud = area.patches("mud", 90, config.mud, edge=0.25)
    ripple_field_m = 22 * config.ripple_length_m**0.5
    rippled = area.patches("rippled", ripple_field_m, config.ripples, edge=0.1) * (1 - mud)
    gravel = area.patches("gravel", 11, 0.13, edge=0.35) * (1 - 0.8 * mud)
    coarseness = np.exp(0.4 * area.noise("coarseness", 17)) * (1 - 0.55 * mud + gravel)

    relief = 0.05 * area.noise("hummocks", 2.4) + 0.02 * area.noise("bumps", 0.7)
    relief += 0.006 * area.noise("grain", 0.17)
    height = 0.25 * area.fractal("swell", 70, 3, 0.3) + config.roughness * relief * coarseness
    height += config.roughness * _ridges(area) * (1 - mud)
    if rippled.any():
        height += rippled * _ripples(area, config.ripple_length_m)

    mottling = 1.0 * area.fractal("mottling", 9, 5, 0.75)
    mottling += 0.8 * area.noise("shell", 0.14) * np.minimum(coarseness, 2)
    # Currents draw sand out into ribbons.
    mottling += 1.1 * (1 - mud) * area.noise("ribboned", 22) * np.cos(waves(area, "ribbons", 7, 9))
    strength = config.mottling * (mottling + 3.5 * gravel) - 3.5 * mud
    strength += area.generator("rippled tone").uniform(-1, 7) * rippled
    patch = Patch(height.astype("f4"), strength.astype("f4"), np.zeros(area.shape, np.uint8))
    _trawl(area, patch, config.trawls_ha, 0.15 + 0.85 * mud)
    _scour(area, patch, config)
    _rubble(area, patch, config)
    _outcrops(area, patch, config)
    return patch


def waves(area: Area, name: str, length_m: float, crest_m: float) -> np.ndarray:
    """The phase of crests that wander and fork: the angle of narrow-band noise."""
    direction = area.generator(name).uniform(0, np.pi)
    number = 2 * np.pi / length_m
    east = (number * np.cos(direction) * area.x % (2 * np.pi)).astype("f4")
    north = (number * np.sin(direction) * area.y % (2 * np.pi)).astype("f4")
    forks = np.arctan2(area.noise(f"{name} a", crest_m), area.noise(f"{name} b", crest_m) + 0.4)
    wander = 3 * area.noise(f"{name} bend", 5 * crest_m) + 0.35 * area.noise(name, length_m / 2)
    return east + north[:, None] + forks + wander


def _ripples(area: Area, length_m: float) -> np.ndarray:
    phase = waves(area, "ripples", length_m, 1.5 * length_m)
    steepness = area.generator("steepness").uniform(0.025, 0.085)
    steepness *= np.exp(0.3 * area.noise("ripple height", 6 * length_m))
    # Ripples that the cells cannot resolve would alias.
    resolved = float(np.clip(length_m / area.resolution_m / 2 - 1, 0, 1))
    return resolved * steepness * length_m * (np.cos(phase) + 0.2 * np.cos(2 * phase))


def _ridges(area: Area) -> np.ndarray:
    where = area.patches("ridged", 120, 0.25, edge=0.6)
    if not where.any():
        return where
    return where * 0.5 * (0.6 - np.abs(np.sin(waves(area, "ridges", 22, 25) / 2)))


def _trawl(area: Area, patch: Patch, a_hectare: float, softness: np.ndarray) -> None:
    """Each pass is an arc, along which two doors plough a groove with a berm beside it."""
    fleet_yaw = area.generator("fleet").uniform(0, np.pi)
    middle = np.array([area.x.mean(), area.y.mean()])
    radius_m = np.hypot(np.ptp(area.x), np.ptp(area.y)) / 2
    cut, disturbed = np.zeros((2, *area.shape), np.float32)
    for x, y, seed in area.scatter("trawls", a_hectare, 200, 160):
        rng = np.random.default_rng(seed)
        yaw = fleet_yaw + rng.normal() * rng.choice([0.2, 1.2], p=[0.7, 0.3])
        bend, half_m = rng.normal() / rng.choice([900, 150], p=[0.85, 0.15]), rng.uniform(50, 140)
        width_m = max(rng.uniform(0.2, 0.55), 0.6 * area.resolution_m)
        depth_m, spread_m = 0.035 * rng.lognormal(0, 0.6), rng.uniform(3, 12)
        tone_db = rng.normal(-1.2, 1.2)
        cos, sin = np.cos(yaw), np.sin(yaw)
        along, across = (middle - (x, y)) @ [[cos, -sin], [sin, cos]]
        miss_m = abs(across - bend * (along**2 + across**2) / 2)
        slack_m = radius_m * (1.2 + abs(bend) * (half_m + radius_m))
        if abs(along) > half_m + radius_m or miss_m > slack_m + spread_m + 2:
            continue
        _, along, across = area.around(x, y, yaw, np.inf)
        off = np.abs(across - np.float32(bend / 2) * (along * along + across * across))
        off = (off - np.float32(spread_m)) / np.float32(width_m)
        near = (np.abs(off) < 4) & (np.abs(along) < half_m) & (np.abs(across) < 150)
        off, fade = off[near], np.minimum((half_m - np.abs(along[near])) / 15, 1)
        groove = np.exp(-off * off) * fade
        cut[near] += depth_m * (0.6 * np.exp(-((off - 1.6) ** 2)) * fade - groove)
        disturbed[near] += tone_db * groove
    if cut.any():
        wear = softness * np.exp(0.35 * area.noise("wear", 1.2))
        patch.height_m[:] += cut * wear
        patch.strength_db[:] += disturbed * wear


def _scour(area: Area, patch: Patch, config: SeabedConfig) -> None:
    size_m = config.scour_size_m
    for x, y, seed in area.scatter("scours", config.scours_ha, 15 * size_m, 12 * size_m):
        rng = np.random.default_rng(seed)
        width_m = size_m / 2 * np.exp(rng.uniform(-0.7, 0.7))
        length_m = width_m * rng.choice([1.1, 2.0, 5.0])
        window, along, across = area.around(x, y, rng.uniform(0, np.pi), 2.3 * length_m)
        bowl = np.exp(-(((along / length_m) ** 2 + (across / width_m) ** 2) ** 1.5))
        patch.height_m[window] -= rng.uniform(0.04, 0.25) * width_m * bowl
        patch.strength_db[window] += rng.normal(0, 2) * bowl


def _rubble(area: Area, patch: Patch, config: SeabedConfig) -> None:
    size_m, rng = config.stone_size_m, area.generator("rubble kind")
    cover = area.patches("rubble", rng.uniform(30, 70) * size_m, config.rubble, edge=0.12)
    if not cover.any():
        return
    spacing = rng.uniform(0.4, 1.2) + 0.25 * area.noise("stone spacing", 8 * size_m)
    spacing = spacing + 1.5 * (1 - cover)  # They thin out towards the edge.
    stones = np.maximum(area.fractal("stones", 0.9 * size_m, 2, 0.8) - spacing, 0) * (cover > 0)
    patch.height_m[:] += rng.uniform(0.3, 0.7) * size_m * np.sqrt(stones)
    ground_db, stone_db = rng.uniform(-3, 4), rng.uniform(4, 10)
    patch.strength_db[:] += cover * ground_db + stone_db * np.minimum(stones, 1.5)
    patch.label[cover > 0.15] = Label.ROCK


def _outcrops(area: Area, patch: Patch, config: SeabedConfig) -> None:
    block_m = config.rock_scale_m
    rng = area.generator("rock kind")
    rise = area.patches("rock", rng.uniform(8, 20) * block_m, config.rock, edge=0.3)
    if not rise.any():
        return
    # Folding noise at zero leaves rounded blocks with sharp clefts between them.
    blocks = sum(
        weight * np.minimum(np.abs(area.noise(f"blocks {scale}", scale * block_m)), 1.3)
        for scale, weight in ((1.6, 0.26), (0.6, 0.15), (0.22, 0.06))
    )
    ruggedness = np.exp(0.45 * area.noise("ruggedness", 9 * block_m) - rng.uniform(0, 0.7))
    patch.height_m[:] += rise**0.6 * block_m**0.7 * ruggedness * (0.12 + blocks)
    rock = rise > 0.04
    crust = 1.5 * area.fractal("crust", 0.5 * block_m, 3, 0.9)
    # Small facets that face the sonar glint, and weed between them absorbs.
    crust += rng.uniform(0, 5) * np.maximum(area.noise("facets", 0.2 * block_m), -0.5)
    tone_db = rng.uniform(-6, 3)
    patch.strength_db[rock] = (0.4 * patch.strength_db + crust + tone_db)[rock]
    patch.label[rock] = Label.ROCK
