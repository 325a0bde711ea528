"""Touching boulders, told apart by their centres."""

import cv2
import numpy as np

from sonar_core.detection import Region
from sonar_core.filters import blur

_NECK, _MIN_RADIUS = 0.72, 2.2
"""A neck is narrower than this share of the lesser boulder, which is this many cells at least."""
_SADDLE, _MIN_CENTRE = 0.88, 0.3
_CENTRE_BLUR_CELLS = 0.7


def split(region: Region, centres: np.ndarray | None = None) -> list[Region]:
    """By the model's map of `centres`. Without one, at the necks between round parts."""
    if centres is None:
        summits = _summits(_depth(region), _MIN_RADIUS, _NECK)
    else:
        # A network's map is uneven from cell to cell, which would give one boulder two summits.
        smooth = blur(centres[region.window], _CENTRE_BLUR_CELLS)
        summits = _summits(smooth * region.mask, _MIN_CENTRE, _SADDLE)
    if len(summits) < 2:
        return [region]
    depth = _depth(region)
    rows, columns = np.indices(depth.shape)
    nearest = np.argmin(
        [(rows - r) ** 2 + (columns - c) ** 2 - depth[r, c] ** 2 for r, c in summits], axis=0
    )
    masks = (region.mask & (nearest == index) for index in range(len(summits)))
    return [Region(region.window, mask) for mask in masks if mask.any()]


def _depth(region: Region) -> np.ndarray:
    """How far each cell lies from the outline."""
    padded = np.pad(region.mask, 1).view(np.uint8)
    return cv2.distanceTransform(padded, cv2.DIST_L2, 5)[1:-1, 1:-1]


def _summits(height: np.ndarray, lowest: float, saddle: float) -> list[tuple[int, ...]]:
    """The peaks that no higher one is joined to above `saddle` times their own height."""
    if height.max() < lowest:
        return []
    peaks = np.argwhere((height >= lowest) & (height == cv2.dilate(height, np.ones((3, 3)))))
    summits: list[tuple[int, ...]] = []
    for peak in sorted(map(tuple, peaks.tolist()), key=lambda at: -height[at]):
        if summits:
            _, parts = cv2.connectedComponents((height > saddle * height[peak]).view(np.uint8))
            if any(parts[peak] == parts[each] for each in summits):
                continue
        summits.append(peak)
    return summits
