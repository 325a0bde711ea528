"""From a saliency map to masks, outlines and boxes."""

import cv2
import numpy as np
from scipy.ndimage import binary_fill_holes

from sonar_core.detection import Detection, regions
from sonar_core.grid import Grid


def find_targets(
    saliency: np.ndarray, grid: Grid, threshold: float
) -> tuple[np.ndarray, list[Detection]]:
    """The mask, and its parts as detections, best first."""
    size = 2 * max(1, round(max(grid.shape) / 100)) + 1
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (size, size))
    # An object's edges echo more than its top does.
    closed = cv2.morphologyEx((saliency >= threshold).view(np.uint8), cv2.MORPH_CLOSE, disc)
    mask, found = np.zeros(grid.shape, bool), []
    for region in regions(binary_fill_holes(closed), size * size):
        if (score := region.peak(saliency)) > (1 + 2 * threshold) / 3:
            mask[region.window] |= region.mask
            found.append(region.measure(grid, "target", score))
    return mask, sorted(found, key=lambda each: -each.score)
