"""Detections that are parts of one object, joined by their outlines."""

import math
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from sonar_core.detection import Detection, Region
from sonar_core.grid import Grid
from sonar_core.pose import Pose

_MAX_CELLS = 2000


def overlap(a: Detection, b: Detection, cell_m: float) -> float:
    """The share of the smaller that the other covers."""
    if a.pose.distance(b.pose) > a.length_m + b.length_m:
        return 0.0
    _, (first, second) = _rasters([a, b], cell_m)
    return np.count_nonzero(first & second) / min(first.sum(), second.sum())


def joined(parts: Sequence[Detection], cell_m: float) -> Detection:
    """One detection round them all, with the sighting of the largest."""
    if len(parts) == 1:
        return parts[0]
    grid, masks = _rasters(parts, cell_m)
    union, areas = np.any(masks, axis=0), [int(mask.sum()) for mask in masks]
    whole = Region((slice(0, None), slice(0, None)), union).measure(grid, "", 0)
    heights = [each.height_m for each in parts if not math.isnan(each.height_m)]
    return replace(
        parts[int(np.argmax(areas))],
        pose=whole.pose,
        length_m=whole.length_m,
        width_m=whole.width_m,
        outline=whole.outline,
        score=float(np.average([each.score for each in parts], weights=areas)),
        height_m=max(heights, default=math.nan),
    )


def _rasters(parts: Sequence[Detection], cell_m: float) -> tuple[Grid, list[np.ndarray]]:
    points = np.concatenate([each.outline for each in parts])
    cell_m = max(cell_m, float(np.ptp(points, axis=0).max()) / _MAX_CELLS)
    grid = Grid.around(points, Pose(*(points[0] + cell_m / 2)), cell_m)
    outlines = (grid.to_cells(each.outline).round().astype(np.int32) for each in parts)
    return grid, [cv2.fillPoly(np.zeros(grid.shape, np.uint8), [each], 1) > 0 for each in outlines]
