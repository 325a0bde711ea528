"""Simulated boulders at 3 cm a pixel, on simulated and on real seabed that training never saw."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from benchmark.common import DATA, data
from sonar_core.amplitude import level
from sonar_core.detection import Detection, regions
from sonar_core.filters import blur
from sonar_core.frame import Frame, Track
from sonar_core.grid import Grid
from sonar_core.pose import Pose
from sonar_sim import backgrounds
from sonar_sim.acoustics import speckle
from sonar_sim.config import SeabedConfig
from sonar_sim.scenes import log_uniform, render
from sonar_sim.seabed import Seabed

CELL_M, SIDE, SMALLEST_M = 0.03, 384, 0.2
SIZES_M = (0.2, 0.3, 0.5, 1.0, np.inf)
UNSEEN = [
    ("scenes/sassed_19.png", np.s_[:, :], False),
    ("scenes/hisas_wreck.jpg", np.s_[:500, 300:2200], True),
]


class Case(NamedTuple):
    frame: Frame
    boulders: np.ndarray
    """(n, 5): x and y as imaged, length, height, and whether it counts."""


def case(seed: int, real: list[np.ndarray]) -> Case:
    rng = np.random.default_rng([seed, 13])
    config = SeabedConfig(
        seed=seed,
        mud=rng.choice([0, 0.4, 1]),
        ripples=rng.choice([0, 0.5, 1]),
        ripple_length_m=log_uniform(rng, 0.2, 1.5),
        roughness=log_uniform(rng, 0.5, 1.6),
        rock=0,
        rubble=0,
        boulders_ha=900,
        boulder_size_m=0.45,
        scours_ha=100,
        scour_size_m=0.6,
        targets_ha=0,
    )
    if real:
        config = replace(
            config, mud=0, ripples=0, roughness=0, mottling=0, trawls_ha=0, scours_ha=0
        )
    altitude_m = rng.uniform(4, 12)
    grid = Grid(Pose(0, -altitude_m * log_uniform(rng, 1, 5)), CELL_M, (SIDE, SIDE))
    seabed = Seabed(config)
    scene = render(seabed, grid, altitude_m)
    power = blur(scene.power, 0.6) + 10 ** (rng.uniform(-18, -9) / 10)
    grain = (
        backgrounds.under(real, scene.label, rng)
        if real
        else np.sqrt(speckle(rng, power.shape, int(rng.integers(1, 4)), (0.3, 0.3)))
    )
    x, seen = (np.arange(SIDE) + 0.5) * CELL_M, np.ones(power.shape, bool)
    track = Track(
        1 + x, np.arange(SIDE) * 1.0, x, 0 * x, 0 * x, 0 * x, x, 0 * x, 0 * x + altitude_m
    )
    frame = Frame(grid, level(np.sqrt(power) * grain, seen), seen, seen, track)

    bare, boulders = Seabed(replace(config, boulders_ha=0)), []
    for thing in seabed.things(Grid(grid.origin @ Pose(-1, 1), CELL_M, (SIDE + 66, SIDE + 66))):
        side = round(thing.length_m / CELL_M) + 4
        close = Grid.centred(Pose(thing.x, thing.y), CELL_M, (side, side))
        proud = seabed.patch(close)
        height_m = float((proud.height_m - bare.patch(close).height_m).max())
        footprint = max(regions(proud.label > 0), key=lambda each: each.mask.sum(), default=None)
        length_m = footprint.measure(close, "", 1).length_m if footprint else 0
        place = thing.x, thing.y + 0.5 * height_m * altitude_m / abs(thing.y)
        inside = (np.abs(grid.to_cells(place) - SIDE / 2) < SIDE / 2 - length_m / CELL_M / 2).all()
        boulders.append(
            (
                *place,
                min(length_m, thing.length_m),
                height_m,
                inside and min(length_m, thing.length_m) >= SMALLEST_M,
            )
        )
    return Case(frame, np.reshape(boulders, (-1, 5)))


def cases(first_seed: int, count: int) -> Iterator[tuple[str, list[Case]]]:
    data("scenes")
    for name, real in (("simulated", []), ("real", backgrounds.load(DATA, UNSEEN))):
        yield name, [case(first_seed + each, real) for each in range(count)]


@cache
def _test_cases() -> dict[str, list[Case]]:
    return dict(cases(1_000_000, 80))


def best_of(finders: list[Callable[[Frame], list[Detection]]]) -> Iterator[dict]:
    """On each kind of seabed, the figures of the one that makes fewest errors."""
    for name, tested in _test_cases().items():
        best = min((score(each, tested) for each in finders), key=lambda each: each["errors"])
        yield {"case": f"boulders on {name} seabed", "data": "simulated", **best}


def cfar(frame: Frame, bright: float, dark: float) -> list[Detection]:
    """A highlight over the local mean, with a shadow under it just behind, at two sizes."""
    clutter, found = cv2.blur(frame.amplitude, (61, 61)), np.zeros(frame.grid.shape, bool)
    for size, eased in ((5, 1.0), (11, 0.85)):
        highlight = cv2.blur(frame.amplitude, (size, size // 2 + 1)) > bright * eased * clutter
        shadow = cv2.blur(frame.amplitude, (size, size)) < dark * clutter
        found |= highlight & (
            cv2.dilate(shadow.view("u1"), np.ones((2 * size + 2, 1)), anchor=(0, 0)) > 0
        )
    joined = cv2.morphologyEx(found.view("u1"), cv2.MORPH_CLOSE, np.ones((9, 9)))
    return [each.measure(frame.grid, "boulder", 1) for each in regions(joined, 6)]


def score(detect: Callable[[Frame], list[Detection]], tested: list[Case]) -> dict:
    """Each detection may claim one boulder. One that is small or cut by the edge is no error."""
    hits, sizes, heights, false = [], [], [], 0
    for frame, boulders in tested:
        claimed = np.zeros(len(boulders), bool)
        for each in detect(frame):
            off = np.hypot(*(boulders[:, :2] - each.pose[:2]).T) / (0.6 * boulders[:, 2] + 0.1)
            off[claimed & (boulders[:, 4] > 0)] = np.inf
            if not len(off) or off.min() > 1:
                false += 1
                continue
            claimed[index := int(off.argmin())] = True
            heights += [abs(each.height_m / boulders[index, 3] - 1)] if boulders[index, 4] else []
        hits += claimed[boulders[:, 4] > 0].tolist()
        sizes += boulders[boulders[:, 4] > 0, 2].tolist()
    hit, bins = np.array(hits), np.digitize(sizes, SIZES_M) - 1
    measured = np.array(heights)[~np.isnan(heights)]
    return {
        "boulders": len(hit),
        "recall": round(float(hit.mean()), 3),
        "precision": round(float(hit.sum() / max(hit.sum() + false, 1)), 3),
        "errors": int((~hit).sum() + false),
        "recall_from_m": {
            low: round(float(hit[bins == i].mean()), 3) for i, low in enumerate(SIZES_M[:-1])
        },
        "heights_measured": round(len(measured) / max(len(heights), 1), 2),
        "median_height_error": round(float(np.median(measured)), 3) if len(measured) else None,
    }
