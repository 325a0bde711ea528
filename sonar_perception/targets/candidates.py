"""From the target network's output to boxes with outlines, and from those to one a target."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np
import shapely
from scipy.special import expit

from sonar_core.grid import Grid
from sonar_core.pose import Pose
from sonar_perception.targets.view import OUTPUT_CELLS

_FAINTEST = -2.0
"""Log odds. Weaker peaks are not even candidates."""
_SAME_BOX = 0.5
"""The IoU from which two boxes are opinions of one target."""
_PART = 0.5
"""A box with this share of it in another is a part of the same target."""
_MASK_ZOOM = 4
_DIAMOND = np.array([(0.5, 0), (1, 0.5), (0.5, 1), (0, 0.5)])


class Candidate(NamedTuple):
    axes: Pose
    """The box's sides run along these."""
    bounds: np.ndarray
    """The least x and y, then the greatest, in those axes."""
    shape: np.ndarray
    """(points, 2): its outline, as shares of the box."""
    odds: float
    """Log odds, as the network gives them."""

    @property
    def corners(self) -> np.ndarray:
        return self.axes.apply(self.bounds[[[0, 1], [2, 1], [2, 3], [0, 3]]])

    @property
    def outline(self) -> np.ndarray:
        low, high = self.bounds.reshape(2, 2)
        return self.axes.apply(low + self.shape * (high - low))


def candidates(outputs: np.ndarray, grid: Grid) -> Iterator[Candidate]:
    """`outputs` is (view.OUTPUTS, rows, columns), for an input on `grid`."""
    odds, mask = outputs[0], outputs[5]
    y, x = (np.indices(odds.shape) + 0.5) * OUTPUT_CELLS
    boxes = np.dstack([x - outputs[1], y - outputs[2], x + outputs[3], y + outputs[4]])
    is_peak = (odds > _FAINTEST) & (odds == cv2.dilate(odds, np.ones((3, 3))))
    for row, column in np.argwhere(is_peak).tolist():
        near = np.s_[max(row - 1, 0) : row + 2, max(column - 1, 0) : column + 2]
        votes = expit(odds[near].ravel()) ** 2
        box = np.average(boxes[near].reshape(-1, 4), axis=0, weights=votes)
        left, top, right, bottom = box * grid.resolution_m
        bounds = np.array([left, -bottom, right, -top])
        yield Candidate(grid.origin, bounds, _shape(mask, box), float(odds[row, column]))


def merged(found: Sequence[Candidate]) -> list[tuple[Candidate, list[Candidate]]]:
    """The best opinion of each target, with the mean of the boxes that agree; and all its own."""
    boxes = [shapely.Polygon(each.corners) for each in found]
    left = sorted(range(len(found)), key=lambda index: -found[index].odds)
    targets = []
    while left:
        best = boxes[left[0]]
        shared = {index: best.intersection(boxes[index]).area for index in left}
        own = [i for i in left if shared[i] > _PART * min(best.area, boxes[i].area)]
        same = [i for i in own if shared[i] > _SAME_BOX * (best.area + boxes[i].area - shared[i])]
        targets.append((_mean([found[i] for i in same]), [found[i] for i in own]))
        left = [index for index in left if index not in own]
    return targets


def _mean(opinions: Sequence[Candidate]) -> Candidate:
    best = opinions[0]
    corners = [best.axes.inverse().apply(each.corners) for each in opinions]
    bounds = [np.r_[each.min(axis=0), each.max(axis=0)] for each in corners]
    votes = expit([each.odds for each in opinions]) ** 2
    return best._replace(bounds=np.average(bounds, axis=0, weights=votes))


def _shape(mask: np.ndarray, box: np.ndarray) -> np.ndarray:
    """The hull of the mask within a box, stretched to touch its sides. y runs up."""
    left, top, right, bottom = box / OUTPUT_CELLS
    size = np.maximum(np.round(_MASK_ZOOM * np.array([right - left, bottom - top])), 2).astype(int)
    step_x, step_y = (right - left) / size[0], (bottom - top) / size[1]
    warp = np.array([[step_x, 0, left + step_x / 2 - 0.5], [0, step_y, top + step_y / 2 - 0.5]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    inside = cv2.warpAffine(mask, warp, size.tolist(), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    cells = cv2.findNonZero((inside > 0).view(np.uint8))
    hull = np.zeros((0, 2)) if cells is None else cv2.convexHull(cells).reshape(-1, 2)
    if len(hull) < 3:
        return _DIAMOND
    shares = (hull - hull.min(axis=0)) / np.maximum(np.ptp(hull, axis=0), 1)
    return np.c_[shares[:, 0], 1 - shares[:, 1]]
