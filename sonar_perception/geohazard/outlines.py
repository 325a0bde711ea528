"""Outlines as polygons: how far two overlap, and the one round several."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
import shapely

from sonar_core.detection import Detection
from sonar_core.pose import Pose

_MIN_SIDE_M, _DIGITS, _ARC_STEPS = 5e-3, 4, 2
_CIRCLE = np.array([(math.cos(a), math.sin(a)) for a in np.linspace(0, math.tau, 16, False)])


class Box(NamedTuple):
    """The smallest rectangle round some points. Its length lies along the pose's x."""

    pose: Pose
    length_m: float
    width_m: float

    @classmethod
    def around(cls, points: np.ndarray) -> "Box":
        near_zero = (points - points[0]).astype(np.float32)
        centre, (first, second), degrees = cv2.minAreaRect(near_zero)
        yaw = math.remainder(math.radians(degrees + (90 if second > first else 0)), math.pi)
        x, y = (points[0] + centre).tolist()
        return cls(Pose(x, y, yaw), max(first, second), min(first, second))


def traced(outline: np.ndarray) -> shapely.Polygon:
    """As it is, and so perhaps not valid. That will do for distances, and is quick."""
    # Rounding makes the two sides of a whisker, which is one cell wide, the very same line.
    return shapely.Polygon(np.r_[outline, outline[[0, 0, 0]]].round(_DIGITS))


def polygon(outline: np.ndarray, margin_m: float = _MIN_SIDE_M) -> shapely.Geometry:
    """Valid, though a traced outline may touch or cross itself, or be a line or a point."""
    return shapely.make_valid(traced(outline)).buffer(margin_m, quad_segs=_ARC_STEPS)


def overlap(a: Detection, b: Detection, cell_m: float) -> float:
    """The share of the smaller that the other covers."""
    if a.pose.distance(b.pose) > a.length_m + b.length_m:
        return 0.0
    first, second = _cells(a, cell_m), _cells(b, cell_m)
    return first.intersection(second).area / min(first.area, second.area)


def joined(parts: Sequence[Detection], cell_m: float) -> Detection:
    """One detection round them all, with the sighting of the largest."""
    if len(parts) == 1:
        return parts[0]
    shapes = [_cells(each, cell_m) for each in parts]
    areas = [each.area for each in shapes]
    whole = shapely.union_all(shapes)
    if whole.geom_type != "Polygon":
        whole = whole.convex_hull
    box = Box.around(np.array(whole.exterior.coords))
    # Back to the cells' centres, but for a hair that keeps a neck of one cell from parting.
    centres = whole.buffer(-0.4 * cell_m, quad_segs=_ARC_STEPS)
    outline = centres if centres.geom_type == "Polygon" and centres.area else whole
    heights = [each.height_m for each in parts if not math.isnan(each.height_m)]
    return replace(
        parts[int(np.argmax(areas))],
        pose=box.pose,
        length_m=box.length_m,
        width_m=box.width_m,
        outline=np.array(outline.simplify(cell_m / 10).exterior.coords[:-1]),
        score=float(np.average([each.score for each in parts], weights=areas)),
        height_m=max(heights, default=math.nan),
    )


def fitted(outline: np.ndarray, x: float, y: float, length_m: float, width_m: float) -> np.ndarray:
    """An outline moved and stretched to that centre and size. An ellipse, if it has no area."""
    box = Box.around(outline) if len(outline) else Box(Pose(), 0, 0)
    unit = _CIRCLE / 2
    if box.width_m > _MIN_SIDE_M:
        unit = box.pose.inverse().apply(outline) / (box.length_m, box.width_m)
    return Pose(x, y, box.pose.yaw).apply(unit * (length_m, width_m))


def _cells(detection: Detection, cell_m: float) -> shapely.Geometry:
    """An outline runs through its cells' centres, half a cell inside their edge."""
    return polygon(detection.outline, cell_m / 2)
