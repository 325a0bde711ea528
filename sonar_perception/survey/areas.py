"""A site's seabed, in as few rectangles as keep its rasters in proportion to what was seen."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sonar_core.grid import Grid
from sonar_core.pose import Pose
from sonar_perception.geohazard.coverage import COVERAGE_CELL_M, Footprint
from sonar_perception.geohazard.imagery import StoredFrame
from sonar_perception.geohazard.line import Line
from sonar_perception.geohazard.site import Site

_SMALL_CELLS = 5e8
"""A raster this small is one file, however empty."""
_MAX_EMPTINESS = 30
"""The area of a larger one, over that of its frames."""
_CLEAR_GAP = 0.1
"""Of an area's length."""


class Placed(NamedTuple):
    line: Line
    frame: StoredFrame
    grid: Grid
    """The frame's, in the site's coordinates."""


class Area(NamedTuple):
    frames: list[Placed]
    footprints: list[Footprint]


def placed_frames(site: Site, line: Line) -> list[Placed]:
    return [
        Placed(line, each, each.grid._replace(origin=_placing(site, line, each) @ each.grid.origin))
        for each in line.frames
    ]


def areas(site: Site, lines: Sequence[Line]) -> list[Area]:
    """That of the first frame first."""
    frames = [each for line in lines for each in placed_frames(site, line)]
    footprints = [
        each.moved(_placing(site, line, each)) for line in lines for each in line.footprints
    ]
    if not (grids := [each.grid for each in frames] + [each.grid for each in footprints]):
        return []
    cell_m = min((each.grid.resolution_m for each in frames), default=COVERAGE_CELL_M)
    corners = np.array([each.corners() for each in grids]) / cell_m
    cells = np.array([np.prod(each.shape) * (each.resolution_m / cell_m) ** 2 for each in grids])
    cells /= 2 if frames else 1  # The seabed is in both lists.
    return [
        Area(
            [frames[i] for i in part if i < len(frames)],
            [footprints[i - len(frames)] for i in part if i >= len(frames)],
        )
        for part in sorted(_split(np.arange(len(grids)), corners, cells), key=min)
    ]


def _placing(site: Site, line: Line, part: StoredFrame | Footprint) -> Pose:
    return site.placing(line, part.grid.centre, part.time_s)


def _split(chosen: np.ndarray, corners: np.ndarray, cells: np.ndarray) -> Iterator[np.ndarray]:
    sides = np.ptp(corners[chosen].reshape(-1, 2), axis=0)
    if sides.prod() <= max(_SMALL_CELLS, _MAX_EMPTINESS * cells[chosen].sum()) or len(chosen) < 2:
        yield np.sort(chosen)
        return
    along = corners[chosen, :, sides.argmax()].mean(axis=1)
    order = np.argsort(along, kind="stable")
    gaps = np.diff(along[order])
    cut = gaps.argmax() + 1 if gaps.max() > _CLEAR_GAP * sides.max() else len(chosen) // 2
    for part in np.split(chosen[order], [cut]):
        yield from _split(part, corners, cells)
