"""The taught seabed round one node, drawn through any affine map."""

from functools import lru_cache

import numpy as np

from sonar_core.pose import transform
from sonar_nav_tr.matchers.features import Features
from sonar_nav_tr.matchers.pictures import at, sampled
from sonar_nav_tr.route import Route

NEIGHBOURS = 12
_KEPT_FEATURES = 256
"""Pictures of about 100 kB: both readings of 2 km, or of the places that a search tries."""


class TaughtSeabed:
    def __init__(self, route: Route) -> None:
        self.route = route
        self._features = lru_cache(_KEPT_FEATURES)(
            lambda node, relief: Features(route.view(node)).read(relief)
        )

    def draw(
        self, matrix: np.ndarray, shape: tuple[int, int], node: int, relief: bool
    ) -> np.ndarray:
        """Features of the node and its neighbours, on cells that `matrix` takes to the route frame.

        Where the route crosses itself, drift has moved the other branch, so that is left out.
        """
        canvas, to_canvas = np.zeros(shape, np.float32), np.linalg.inv(matrix)
        nodes = sorted(self.route.neighbours(node, NEIGHBOURS), key=lambda each: -abs(each - node))
        outlines = transform(to_canvas, self.route.corners[nodes])
        starts = np.clip(np.floor(outlines.min(axis=1)), 0, shape[::-1]).astype(int).tolist()
        ends = np.clip(np.ceil(outlines.max(axis=1)) + 1, 0, shape[::-1]).astype(int).tolist()
        for index, (left, top), (right, bottom) in zip(nodes, starts, ends, strict=True):
            if left < right and top < bottom and not self.route.nodes[index].is_blank:
                to_node = np.linalg.solve(self.route.nodes[index].grid.matrix(), matrix)
                part = canvas[top:bottom, left:right]
                drawn = sampled(self._features(index, relief), to_node @ at(left, top), part.shape)
                np.copyto(part, drawn, where=drawn != 0)
        return canvas
