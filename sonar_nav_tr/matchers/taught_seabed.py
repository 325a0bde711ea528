"""The taught seabed round one node, drawn onto any grid."""

import math
from functools import lru_cache

import numpy as np

from sonar_core.grid import Grid
from sonar_core.pose import Pose
from sonar_nav_tr.matchers.features import features
from sonar_nav_tr.route import Route

_NEIGHBOURS = 12


class TaughtSeabed:
    def __init__(self, route: Route) -> None:
        self._route = route
        self._features = lru_cache(64)(
            lambda node, relief: features(route.view(node), relief=relief)
        )

    def pose(self, node: int) -> Pose:
        return Pose(*self._route.poses[node])

    def draw(self, grid: Grid, node: int, relief: bool) -> np.ndarray:
        """Features of the node and its neighbours along the route.

        Where the route crosses itself, drift has moved the other branch, so that is left out.
        """
        canvas = np.zeros(grid.shape, np.float32)
        first, last = max(node - _NEIGHBOURS, 0), min(node + _NEIGHBOURS, len(self._route) - 1)
        for index in sorted(range(first, last + 1), key=lambda each: -abs(each - node)):
            source = self._route.nodes[index].grid
            if _overlap(grid, source) and _overlap(source, grid):
                drawn = grid.sample(self._features(index, relief), source)
                np.copyto(canvas, drawn, where=drawn != 0)
        return canvas


def _overlap(grid: Grid, other: Grid) -> bool:
    """False if one of `grid`'s own sides separates the two."""
    corner = grid.origin.inverse() @ other.origin
    cos, sin = math.cos(corner.yaw), math.sin(corner.yaw)
    rows, columns = (side * other.resolution_m for side in other.shape)
    x = [corner.x + a * cos + b * sin for a in (0, columns) for b in (0, rows)]
    y = [b * cos - corner.y - a * sin for a in (0, columns) for b in (0, rows)]
    height, width = (side * grid.resolution_m for side in grid.shape)
    return max(x) > 0 and min(x) < width and max(y) > 0 and min(y) < height
