"""From a saliency map to masks, outlines and boxes."""

import cv2
import numpy as np

from sonar_core.detection import Detection, regions
from sonar_core.grid import Grid

_DOUBTS, _LARGE = (0.2, 2 / 3), 0.02
"""A target peaks in this top share of the way from the threshold to 1: the first if it is small,
and up to the second as it grows towards a `_LARGE` share of the picture."""
_EDGE = 0.7
"""Where a target ends, as a share of its own peak."""


def find_targets(
    saliency: np.ndarray, grid: Grid, threshold: float
) -> tuple[np.ndarray, list[Detection]]:
    """The mask, and its parts as detections, best first."""
    size = 2 * max(1, round(max(grid.shape) / 100)) + 1
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (size, size))
    # Parts that nearly touch are one target: a wreck's hull may show only here and there.
    closed = cv2.morphologyEx((saliency >= threshold).view(np.uint8), cv2.MORPH_CLOSE, disc)
    mask, found = np.zeros(grid.shape, bool), []
    for region in regions(closed, size * size):
        doubt = np.clip(region.mask.sum() / saliency.size / _LARGE, *_DOUBTS)
        if (score := region.peak(saliency)) > 1 - (1 - threshold) * doubt:
            mask[region.window] |= region.mask & (
                saliency[region.window] >= max(threshold, _EDGE * score)
            )
            found.append(region.measure(grid, "target", score))
    return mask, sorted(found, key=lambda d: (-round(d.score, 2), -d.length_m * d.width_m))
