"""Objects on the seabed, measured in metres."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import NamedTuple

import cv2
import numpy as np

from sonar_core.grid import Grid
from sonar_core.pose import Pose

_PEAK_QUANTILE = 0.9
_FILLED = 2
"""What a flood fill leaves in a mask of 0 and 1."""


class Sighting(NamedTuple):
    """When and from where a side-scan saw something. NaN, -1 or empty where that is unknown."""

    time_s: float = math.nan
    ping: int = -1
    side: str = ""
    range_m: float = math.nan


@dataclass(frozen=True, eq=False)
class Detection:
    """The fields are those of msg/Detection.msg. `outline` is (points, 2)."""

    label: str
    pose: Pose
    length_m: float
    width_m: float
    score: float
    outline: np.ndarray
    height_m: float = math.nan
    sighting: Sighting = field(default_factory=Sighting)

    def moved(self, by: Pose) -> "Detection":
        return replace(self, pose=by @ self.pose, outline=by.apply(self.outline))


class Region(NamedTuple):
    """Connected cells: `mask` covers the part of the grid that `window` selects."""

    window: tuple[slice, slice]
    mask: np.ndarray

    def peak(self, values: np.ndarray) -> float:
        """The level that its highest tenth reaches."""
        own = values[self.window][self.mask]
        rank = round(_PEAK_QUANTILE * (len(own) - 1))
        return float(np.partition(own, rank)[rank])

    def measure(self, grid: Grid, label: str, score: float) -> Detection:
        contours, _ = cv2.findContours(
            self.mask.astype(np.uint8),
            cv2.RETR_EXTERNAL,
            cv2.CHAIN_APPROX_SIMPLE,
            offset=(self.window[1].start, self.window[0].start),
        )
        contour = max(contours, key=cv2.contourArea)
        centre, (first, second), degrees = cv2.minAreaRect(contour)
        direction = grid.origin.yaw - math.radians(degrees + (90 if second > first else 0))
        x, y = grid.to_world(centre)
        return Detection(
            label,
            Pose(float(x), float(y), math.remainder(direction, math.pi)),
            # The contour runs through cell centres, half a cell inside the edge.
            length_m=(max(first, second) + 1) * grid.resolution_m,
            width_m=(min(first, second) + 1) * grid.resolution_m,
            score=score,
            outline=grid.to_world(contour[:, 0]),
        )


def regions(mask: np.ndarray, min_cells: int = 1) -> Iterator[Region]:
    """Outlines are traced, since labelling every cell of a sparse mask costs ten times as much."""
    outlines, links = cv2.findContours(
        (mask > 0).view(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE
    )
    if not outlines:
        return
    is_hole = links[0, :, 3] >= 0  # It has a parent.
    for outline in compress(outlines[::-1], ~is_hole[::-1]):
        left, top, width, height = cv2.boundingRect(outline)
        if width * height < min_cells:
            continue
        window = (slice(top, top + height), slice(left, left + width))
        own = np.ascontiguousarray(mask[window] > 0).view(np.uint8)
        seed = (outline[0, 0] - (left, top)).tolist()
        cells, *_ = cv2.floodFill(own, None, seed, _FILLED, flags=8)
        if cells >= min_cells:
            yield Region(window, own == _FILLED)
