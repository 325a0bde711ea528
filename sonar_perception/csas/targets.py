"""From a saliency map to masks, outlines and boxes."""

from typing import NamedTuple

import cv2
import numpy as np
from scipy.special import expit, logit

from sonar_core.detection import Detection, regions
from sonar_core.grid import Grid

_LOWEST_BAR = 2 / 3


class Rule(NamedTuple):
    """Which regions are targets. A large one needs a lower peak: few things pass for a wreck."""

    small: float
    """The peak that a small region needs, at a threshold of 0.5."""
    large_share: float
    """The bar falls as a region grows towards this share of the picture."""
    edge: float
    """Where a target ends, as a share of its own peak."""

    def bar(self, share: float, threshold: float) -> float:
        even = np.clip(1 - share / self.large_share / 2, _LOWEST_BAR, self.small)
        return float(expit(logit(even) + logit(threshold)))


BY_DETECTORS = Rule(0.9, 0.02, 0.7)
ONE_LOOK = Rule(0.9, 0.02, 0)
"""A real target is partly dull or in its own shadow, so all of its region is kept."""
WITH_ASPECT = Rule(0.97, 0.1, 0.8)
"""Aspect makes a network sure of a true target, so it is held to more."""


def find_targets(
    saliency: np.ndarray, grid: Grid, threshold: float, rule: Rule = BY_DETECTORS
) -> tuple[np.ndarray, list[Detection]]:
    """The mask, and its parts as detections, best first."""
    size = 2 * max(1, round(max(grid.shape) / 100)) + 1
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (size, size))
    # Parts that nearly touch are one target: a wreck's hull may show only here and there.
    closed = cv2.morphologyEx((saliency >= threshold).view(np.uint8), cv2.MORPH_CLOSE, disc)
    mask, found = np.zeros(grid.shape, bool), []
    for region in regions(closed, size * size):
        if (score := region.peak(saliency)) > rule.bar(
            region.mask.sum() / saliency.size, threshold
        ):
            mask[region.window] |= region.mask & (
                saliency[region.window] >= max(threshold, rule.edge * score)
            )
            found.append(region.measure(grid, "target", score))
    return mask, sorted(found, key=lambda d: (-round(d.score, 2), -d.length_m * d.width_m))
