"""From the target network's output to boxes with masks, and from those to one a target."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np
import shapely
from scipy.special import expit

from sonar_core.grid import Grid
from sonar_core.pose import Pose
from sonar_perception.targets import view

_FAINTEST_ODDS = -2.0
"""Weaker peaks are not even candidates."""
_SAME_BOX = 0.5
"""The IoU from which two boxes are opinions of one target."""
_PART = 0.5
"""A box with this share of it in another is a part of the same target."""
_MASK_ROOM = 0.05
"""How far a mask may reach beyond its box, as a share of the box's longer side."""
_MASK_WEIGHT = 0.5
"""Of the mask's extent, against the network's own box."""
_DIAMOND = np.array([(0.5, 0), (1, 0.5), (0.5, 1), (0, 0.5)])


class Mask(NamedTuple):
    grid: Grid
    odds: np.ndarray
    """(rows, columns) log odds that a cell belongs to the target."""


class Candidate(NamedTuple):
    axes: Pose
    """The box's sides run along these."""
    bounds: np.ndarray
    """The least x and y, then the greatest, in those axes."""
    mask: Mask
    odds: float
    """Log odds, as the network gives them."""

    @property
    def corners(self) -> np.ndarray:
        return self.axes.apply(self.bounds[[[0, 1], [2, 1], [2, 3], [0, 3]]])

    @property
    def middle(self) -> np.ndarray:
        return self.corners.mean(axis=0)

    @property
    def outline(self) -> np.ndarray:
        """The mask's hull, stretched to the box: parts of a wreck may be buried or in shadow."""
        low, high = self.bounds.reshape(2, 2)
        return self.axes.apply(low + hull_shares(self.mask.odds[::-1] > 0) * (high - low))


class Target(NamedTuple):
    best: Candidate
    """The likeliest opinion, with the mean of the boxes that agree with it."""
    members: list[int]
    """Which candidates are opinions of it or of its parts. The likeliest is first."""


def candidates(outputs: np.ndarray, grid: Grid) -> Iterator[Candidate]:
    """`outputs` is the network's, for an input on `grid`."""
    odds = outputs[view.SCORE]
    is_peak = (odds > _FAINTEST_ODDS) & (odds == cv2.dilate(odds, np.ones((3, 3))))
    if not is_peak.any():
        return
    y, x = (np.indices(odds.shape) + 0.5) * view.OUTPUT_CELLS
    to_left, to_top, to_right, to_bottom = outputs[view.REACH]
    boxes = np.dstack([x - to_left, y - to_top, x + to_right, y + to_bottom])
    mask_odds = view.mask_of(outputs)
    mask_grid = Grid(grid.origin, grid.resolution_m * view.MASK_CELLS, mask_odds.shape[:2])
    for row, column in np.argwhere(is_peak).tolist():
        near = np.s_[max(row - 1, 0) : row + 2, max(column - 1, 0) : column + 2]
        box = np.average(boxes[near].reshape(-1, 4), axis=0, weights=_votes(odds[near].ravel()))
        left, top, right, bottom = box * grid.resolution_m
        bounds = np.array([left, -bottom, right, -top])
        room_m = _MASK_ROOM * max(right - left, bottom - top)
        with_room = bounds.reshape(2, 2) + np.array([[-room_m], [room_m]])
        part, window = mask_grid.window(grid.origin.apply(with_room))
        mask = Mask(part, mask_odds[window].copy())
        bounds = _drawn_to(mask, bounds, grid.origin)
        yield Candidate(grid.origin, bounds, mask, float(odds[row, column]))


def merged(found: Sequence[Candidate]) -> list[Target]:
    """Likeliest first."""
    boxes = np.array([shapely.Polygon(each.corners) for each in found], object)
    areas = shapely.area(boxes)
    left = np.argsort([-each.odds for each in found], kind="stable")
    targets = []
    while len(left):
        best = left[0]
        shared = shapely.area(shapely.intersection(boxes[best], boxes[left]))
        is_own = shared > _PART * np.minimum(areas[best], areas[left])
        is_same = shared > _SAME_BOX * (areas[best] + areas[left] - shared)
        opinions = [found[index] for index in left[is_same]]
        targets.append(Target(_mean(opinions), left[is_own].tolist()))
        left = left[~is_own]
    return targets


def hull_shares(inside: np.ndarray) -> np.ndarray:
    """(points, 2): the hull of a mask's cells as columns and rows, scaled to run from 0 to 1."""
    cells = cv2.findNonZero(inside.astype(np.uint8))
    hull = np.zeros((0, 2)) if cells is None else cv2.convexHull(cells).reshape(-1, 2)
    if len(hull) < 3:
        return _DIAMOND
    return (hull - hull.min(axis=0)) / np.ptp(hull, axis=0)


def _drawn_to(mask: Mask, bounds: np.ndarray, axes: Pose) -> np.ndarray:
    """A box tends to take in the shadow, and a mask to leave out what is buried."""
    left, top, width, height = cv2.boundingRect((mask.odds > 0).view(np.uint8))
    if not width:
        return bounds
    edges = np.array([(left, top + height), (left + width, top)]) - 0.5
    own = axes.inverse().apply(mask.grid.to_world(edges)).ravel()
    return bounds + _MASK_WEIGHT * (own - bounds)


def _mean(opinions: Sequence[Candidate]) -> Candidate:
    best = opinions[0]
    corners = [best.axes.inverse().apply(each.corners) for each in opinions]
    bounds = [np.r_[each.min(axis=0), each.max(axis=0)] for each in corners]
    # A finer view gives a more exact box, unless the target is too large for it.
    cells_m = np.array([each.mask.grid.resolution_m / view.MASK_CELLS for each in opinions])
    length_m = (best.bounds[2:] - best.bounds[:2]).max()
    sees_it_whole = cells_m >= min(length_m / view.LARGEST_CELLS, cells_m[0])
    votes = _votes(np.array([each.odds for each in opinions])) * sees_it_whole / cells_m**2
    return best._replace(bounds=np.average(bounds, axis=0, weights=votes))


def _votes(odds: np.ndarray) -> np.ndarray:
    return expit(odds) ** 2
