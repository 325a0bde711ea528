"""Square cells laid on the seabed."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike

from sonar_core.pose import Pose, transform

_CLEARANCE_CELLS = 0.25
"""Between the points that a grid is laid round and its edge, so that rounding loses none."""


class Pixels(NamedTuple):
    """An input image's own pixels. `matrix` is 3 x 3, from (column, row) of a centre to metres."""

    matrix: np.ndarray
    shape: tuple[int, int]


class Grid(NamedTuple):
    """A view from above. Columns run along +x of `origin`, the top-left corner, rows along -y."""

    origin: Pose
    resolution_m: float
    shape: tuple[int, int]

    @classmethod
    def centred(cls, centre: Pose, resolution_m: float, shape: tuple[int, int]) -> "Grid":
        corner = Pose(-shape[1] * resolution_m / 2, shape[0] * resolution_m / 2)
        return cls(centre @ corner, resolution_m, shape)

    @classmethod
    def around(cls, points: ArrayLike, axes: Pose, resolution_m: float) -> "Grid":
        """The smallest grid that holds (n, 2) points and has a cell's corner at `axes`."""
        cells = axes.inverse().apply(points) / resolution_m
        left, bottom = np.floor(cells.min(axis=0) - _CLEARANCE_CELLS).astype(int).tolist()
        right, top = np.ceil(cells.max(axis=0) + _CLEARANCE_CELLS).astype(int).tolist()
        origin = axes @ Pose(left * resolution_m, top * resolution_m)
        return cls(origin, resolution_m, (top - bottom, right - left))

    def window(self, points: ArrayLike) -> tuple["Grid", tuple[slice, slice]]:
        """The part of this grid that holds (n, 2) points, and its rows and columns."""
        cells = self.to_cells(points)
        limit = np.array(self.shape[::-1])
        left, top = np.clip(np.floor(cells.min(axis=0)), 0, limit - 1).astype(int).tolist()
        right, bottom = np.clip(np.ceil(cells.max(axis=0)) + 1, 1, limit).astype(int).tolist()
        window = slice(top, bottom), slice(left, right)
        return self.part(*window), window

    def matrix(self) -> np.ndarray:
        """3 x 3, from (column, row) of a cell's centre to metres."""
        step = self.resolution_m
        return self.origin.matrix() @ [[step, 0, step / 2], [0, -step, -step / 2], [0, 0, 1]]

    def to_world(self, cells: ArrayLike) -> np.ndarray:
        return transform(self.matrix(), cells)

    def to_cells(self, points: ArrayLike) -> np.ndarray:
        return transform(np.linalg.inv(self.matrix()), points)

    @property
    def centre(self) -> Pose:
        return self.origin @ Pose(
            self.shape[1] * self.resolution_m / 2, -self.shape[0] * self.resolution_m / 2
        )

    def corners(self) -> np.ndarray:
        """(4, 2) in metres."""
        height, width = np.multiply(self.shape, self.resolution_m)
        return self.origin.apply([(0, 0), (width, 0), (width, -height), (0, -height)])

    def part(self, rows: slice, columns: slice) -> "Grid":
        origin = self.origin @ Pose(
            columns.start * self.resolution_m, -rows.start * self.resolution_m
        )
        return Grid(
            origin, self.resolution_m, (rows.stop - rows.start, columns.stop - columns.start)
        )

    def sample(
        self, image: np.ndarray, source: "Grid", nearest: bool = False, outside: float = 0
    ) -> np.ndarray:
        """`image`, which lies on `source`, on this grid."""
        return cv2.warpAffine(
            image,
            np.linalg.solve(source.matrix(), self.matrix())[:2],
            self.shape[::-1],
            flags=cv2.WARP_INVERSE_MAP | (cv2.INTER_NEAREST if nearest else cv2.INTER_LINEAR),
            borderValue=outside,
        )
