"""Circular-SAS sub-apertures, rendered by geometry."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from sonar_core.filters import blur
from sonar_core.grid import Grid
from sonar_sim.acoustics import gather, insonify, speckle
from sonar_sim.patch import Label, Patch
from sonar_sim.seabed import Seabed

_LAMBERT = 1.5
_DISC_SHARE, _RANGE_STRETCH, _BEAM_EDGE = 0.55, 1.4, 0.05
"""The beam's reach across, as a share of the image; how much further it goes in range; and the
share of its power below which nothing is heard."""
_GLINT_NARROWNESS, _GLINT_POWER = 24, 12
_PULSE_CELLS, _BEAM_CELLS, _NOISE_POWER = 0.5, 1.1, 0.03
_SPECKLE_SMEAR = (0.3, 0.3)


class Circle(NamedTuple):
    """One pass. `grid` is its image, centred on the circle, where it truly lies in the world."""

    grid: Grid
    radius_m: float = 25.0
    altitude_m: float = 8.0
    aspect_deg: np.ndarray = np.arange(100) * 3.6
    """The sensor's bearings, anticlockwise from the image's right."""
    seed: int = 0
    looks: float = 1.0
    """Sub-apertures that each aspect stands for. Fewer aspects of more looks render faster."""


def truth(seabed: Seabed, grid: Grid) -> tuple[np.ndarray, np.ndarray]:
    """Labels and bathymetry on a pass's grid."""
    world, (height_m, _, label) = _world(seabed, grid)
    return grid.sample(label, world, nearest=True), grid.sample(height_m, world)


def subapertures(seabed: Seabed, circle: Circle) -> Iterator[np.ndarray]:
    """(rows, columns) float32 amplitude for each aspect, 0 outside its beam."""
    grid, rng = circle.grid, np.random.default_rng([seabed.config.seed, circle.seed, 1])
    world, (height_m, strength_db, label) = _world(seabed, grid)
    centre, cell_m, side = world.centre, grid.resolution_m, world.shape[0]
    height_m = height_m - np.median(height_m)  # The beamformer focuses on the mean seabed.
    layers = np.dstack([height_m, strength_db, *_edges(height_m, label, cell_m)])

    offsets_m = ((np.arange(side) - (side - 1) / 2) * cell_m).astype(np.float32)
    ground_m = np.maximum(circle.radius_m, 0.75 * side * cell_m) + offsets_m
    # Only a disc at the centre is in the beam from every aspect, so it comes out brightest.
    reach_m = _DISC_SHARE * min(grid.shape) * cell_m
    across, along = offsets_m[:, None] / reach_m, offsets_m / (_RANGE_STRETCH * reach_m)
    beam = np.exp(-(across**4) - along**4)
    for bearing in np.radians(circle.aspect_deg) + grid.origin.yaw:
        view = Grid.centred(centre._replace(yaw=bearing + np.pi), cell_m, (side, side))
        height, strength, east, north = cv2.split(view.sample(layers, world))
        power, slant_m = insonify(circle.altitude_m - height, strength, ground_m, _LAMBERT)
        facing = east * np.float32(np.cos(bearing)) + north * np.float32(np.sin(bearing))
        glint = np.maximum(facing, 0) ** _GLINT_NARROWNESS
        imaged_m = np.sqrt(np.maximum(slant_m**2 - np.float32(circle.altitude_m**2), 0))
        power = gather(power * (1 + _GLINT_POWER * glint), (imaged_m - ground_m[0]) / cell_m, side)
        # A narrow aperture resolves less across the beam than along it.
        power = (blur(power, _PULSE_CELLS, _BEAM_CELLS) + _NOISE_POWER) * beam * (beam > _BEAM_EDGE)
        one_look = speckle(rng, grid.shape, 1, _SPECKLE_SMEAR)
        grain = 1 + (one_look - 1) / np.float32(circle.looks**0.5)
        yield np.sqrt(grid.sample(power, view) * grain)


@lru_cache(1)
def _world(seabed: Seabed, grid: Grid) -> tuple[Grid, Patch]:
    """North up, and wide enough to hold the pass at any heading."""
    side = grid.shape[0] + 2 * int((np.hypot(*grid.shape) - grid.shape[0]) / 2 + 2)
    world = Grid.centred(grid.centre._replace(yaw=0), grid.resolution_m, (side, side))
    return world, seabed.patch(world)


def _edges(height_m: np.ndarray, label: np.ndarray, cell_m: float) -> list[np.ndarray]:
    """The way that steep man-made faces point: they mirror sound back only from there."""
    north, west = np.gradient(blur(height_m, 1.2), cell_m)
    made = cv2.dilate((label >= Label.VESSEL).astype(np.uint8), np.ones((3, 3), np.uint8))
    scale = made / np.maximum(np.hypot(north, west), np.float32(0.3))
    return [-west * scale, north * scale]
