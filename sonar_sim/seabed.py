"""One seeded, unbounded world."""

import cmath
import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import cv2
import numpy as np

from sonar_core.grid import Grid
from sonar_core.pose import Pose
from sonar_sim import objects, sediment
from sonar_sim.config import SeabedConfig
from sonar_sim.covers import Cover
from sonar_sim.noise import Area
from sonar_sim.objects import Thing
from sonar_sim.patch import Patch

_TILE = 256
_KEPT_WINDOWS = 3
"""Port, starboard and the altimeter take turns, each with a window of its own."""


class Clearing(NamedTuple):
    """A disc of seabed with no features at all."""

    x: float
    y: float
    radius_m: float


class Seabed:
    def __init__(
        self,
        config: SeabedConfig,
        things: Sequence[Thing] = (),
        clearings: Sequence[Clearing] = (),
        cached_tiles: int = 160,
        covers: Sequence[Cover] = (),
    ) -> None:
        """`things` are placed on top of the world's own, and in its clearings.

        `covers` are for a seabed of which only one patch is made.
        """
        self._covers = covers
        self.config, self._things, self._clearings = config, things, clearings
        self._tile = lru_cache(cached_tiles)(self._make_tile)
        self._window = lru_cache(_KEPT_WINDOWS)(self._make_window)

    @property
    def gradient(self) -> complex:
        """Metres of rise a metre, east + i north, of the plane that all heights stand on."""
        rise = math.tan(math.radians(self.config.slope_deg))
        return cmath.rect(rise, math.radians(self.config.uphill_deg))

    def plane_m(self, x: Any, y: Any) -> Any:
        """That plane's height at a place or places. It is 0 at the origin."""
        return self.gradient.real * x + self.gradient.imag * y

    def patch(self, grid: Grid) -> Patch:
        """The seabed on a north-up grid."""
        area = self._area(grid)
        patch = sediment.ground(area, self.config)
        for cover in self._covers:
            cover(area, patch)
        grain, decay = area.noise("surface", 0.12), area.fractal("decay", 0.9, 2, 0.7)
        for thing in objects.scattered(area, self.config):
            objects.place(thing, area, patch, grain, decay)
        for x, y, radius_m in self._clearings:
            distance_m = np.hypot(area.x - x, area.y[:, None] - y)
            kept = np.clip((distance_m - radius_m) / 10, 0, 1)
            patch.height_m[:] *= kept
            patch.strength_db[:] *= kept
            patch.label[kept == 0] = 0
        for thing in self._things:
            objects.place(thing, area, patch, grain, decay)
        return patch

    def things(self, grid: Grid) -> list[Thing]:
        """The world's own things whose centres are on a north-up grid."""
        return list(objects.scattered(self._area(grid), self.config, reach=0))

    def sample(self, x: np.ndarray, y: np.ndarray, resolution_m: float) -> Patch:
        """The seabed at 2-D arrays of places that lie near each other."""
        columns, rows = x / resolution_m - 0.5, -y / resolution_m - 0.5
        left, top = int(columns.min() // _TILE), int(rows.min() // _TILE)
        right, bottom = int((columns.max() + 1) // _TILE), int((rows.max() + 1) // _TILE)
        height, strength, label = self._window(left, top, right, bottom, resolution_m)
        maps = (columns - left * _TILE).astype("f4"), (rows - top * _TILE).astype("f4")
        return Patch(
            cv2.remap(height, *maps, cv2.INTER_LINEAR),
            cv2.remap(strength, *maps, cv2.INTER_LINEAR),
            cv2.remap(label, *maps, cv2.INTER_NEAREST),
        )

    def _make_window(self, left: int, top: int, right: int, bottom: int, cell_m: float) -> Patch:
        tiles = [
            [self._tile(column, row, cell_m) for column in range(left, right + 1)]
            for row in range(top, bottom + 1)
        ]
        return Patch(*(np.block([[tile[i] for tile in row] for row in tiles]) for i in range(3)))

    def _make_tile(self, column: int, row: int, cell_m: float) -> Patch:
        origin = Pose(column * _TILE * cell_m, -row * _TILE * cell_m)
        return self.patch(Grid(origin, cell_m, (_TILE, _TILE)))

    def _area(self, grid: Grid) -> Area:
        origin, cell_m, (rows, columns) = grid
        if origin.yaw:
            raise ValueError("the grid must be north up")
        x = origin.x + (np.arange(columns) + 0.5) * cell_m
        return Area(self.config.seed, x, origin.y - (np.arange(rows) + 0.5) * cell_m, cell_m)
