"""Targets from a map of saliency, which is all that the paper's network and the detectors give."""

import math
from collections.abc import Callable
from itertools import product

import cv2
import numpy as np
from scipy.special import expit

from sonar_core.aperture import aspect_of, coverage_of
from sonar_core.detection import Detection, regions
from sonar_core.frame import Frame
from sonar_core.grid import Grid
from sonar_core.inference import Model
from sonar_perception.geohazard.channels import intensity
from sonar_perception.targets.finder import LABEL

CHANNELS = ["intensity", "aspect_east", "aspect_north", "coverage"]
_INTENSITY_LIMIT, _INTENSITY_GAIN = 5.0, 0.7
_SMALLEST_SIDE = 160
_OVERLAP = 0.35
_GAP_SHARE = 0.01
"""Of the picture's side. Parts that nearly touch are one: a hull may show only here and there."""


def network_input(frame: Frame) -> np.ndarray:
    """(CHANNELS, rows, columns) float32, all 0 where there is no data."""
    level = _INTENSITY_GAIN * intensity(frame.amplitude, frame.valid, _INTENSITY_LIMIT)
    return np.array([level, *aspect_of(frame), coverage_of(frame)], np.float32) * frame.valid


def shrunk(frame: Frame, side: int) -> Frame:
    """With at most `side` cells a side. A small crop is enlarged."""
    longest = max(frame.grid.shape)
    wanted = min(max(longest, _SMALLEST_SIDE), side)
    return frame.resampled(frame.grid.resolution_m * longest / wanted)


def network_map(model: Model, frame: Frame) -> np.ndarray:
    """(rows, columns), 0 to 1, on cells as coarse as those that the model was trained on."""
    channels = network_input(shrunk(frame, int(model.card.recipe["side"])))
    side = int(model.card.recipe.get("crop", max(channels.shape[1:])))
    return expit(in_squares(model.segment, channels, side)[0])


def in_squares(
    network: Callable[[np.ndarray], np.ndarray], channels: np.ndarray, side: int
) -> np.ndarray:
    """The blended outputs of overlapping squares, for (channels, rows, columns).

    The network sees further than a training crop is wide, so it is right only on that size.
    """
    _, rows, columns = channels.shape
    top, left = (max(side - cells + 1, 0) // 2 for cells in (rows, columns))
    padded = np.zeros((len(channels), max(rows, side), max(columns, side)), np.float32)
    own = np.s_[:, top : top + rows, left : left + columns]
    padded[own] = channels

    ramp = np.bartlett(side + 2)[1:-1].astype(np.float32)
    share = np.outer(ramp, ramp)
    starts = product(*(_starts(cells, side) for cells in padded.shape[1:]))
    windows = [np.s_[:, row : row + side, column : column + side] for row, column in starts]
    outputs = [network(padded[window]) for window in windows]
    total = np.zeros((len(outputs[0]), *padded.shape[1:]), np.float32)
    weight = np.zeros_like(total[:1])
    for window, output in zip(windows, outputs, strict=True):
        total[window] += share * output
        weight[window] += share
    return (total / weight)[own]


def find_targets(
    saliency: np.ndarray, grid: Grid, threshold: float
) -> tuple[np.ndarray, list[Detection]]:
    """The mask, and its parts as detections, best first."""
    size = 2 * max(1, round(_GAP_SHARE * max(grid.shape))) + 1
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (size, size))
    marked = saliency >= threshold
    closed = cv2.morphologyEx(marked.view(np.uint8), cv2.MORPH_CLOSE, disc)
    mask, found = np.zeros(grid.shape, bool), []
    for region in regions(closed, size * size):
        mask[region.window] |= region.mask & marked[region.window]
        found.append(region.measure(grid, LABEL, region.peak(saliency)))
    return mask, sorted(found, key=lambda each: -each.score)


def _starts(cells: int, side: int) -> list[int]:
    count = 1 + math.ceil((cells - side) / (side * (1 - _OVERLAP)))
    return np.linspace(0, cells - side, count).round().astype(int).tolist()
