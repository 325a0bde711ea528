"""Touching boulders, told apart at the neck between them."""

import cv2
import numpy as np

from sonar_core.detection import Region

_NECK = 0.72
"""A neck is narrower than this share of the lesser boulder."""
_MIN_RADIUS = 2.2


def split(region: Region) -> list[Region]:
    """The region itself, unless it is several round parts."""
    depth = cv2.distanceTransform(np.pad(region.mask, 1).view(np.uint8), cv2.DIST_L2, 5)[1:-1, 1:-1]
    summits = np.argwhere((depth >= _MIN_RADIUS) & (depth == cv2.dilate(depth, np.ones((5, 5)))))
    centres: list[tuple[int, ...]] = []
    for summit in sorted(map(tuple, summits.tolist()), key=lambda at: -depth[at]):
        if centres:
            _, parts = cv2.connectedComponents((depth > _NECK * depth[summit]).view(np.uint8))
            if any(parts[summit] == parts[centre] for centre in centres):
                continue
        centres.append(summit)
    if len(centres) < 2:
        return [region]
    rows, columns = np.indices(depth.shape)
    power = [(rows - r) ** 2 + (columns - c) ** 2 - depth[r, c] ** 2 for r, c in centres]
    nearest = np.argmin(power, axis=0)
    masks = (region.mask & (nearest == index) for index in range(len(centres)))
    return [Region(region.window, mask) for mask in masks if mask.any()]
