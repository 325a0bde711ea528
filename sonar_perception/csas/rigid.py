"""The turn and shift that best lay one pass on another."""

import math
from typing import NamedTuple

import cv2
import numpy as np
from scipy import fft

from sonar_core.frame import Frame
from sonar_core.grid import Grid
from sonar_core.pose import Pose
from sonar_perception.csas.texture import Detail, texture

_MIN_OVERLAP = 0.15
CLEAR_SCORE = 8.0
_ATTEMPTS = ((128, 16.0), (256, 12.0), (128, 180.0), (512, 6.0))
"""Cells a side and degrees each way, tried until one gives a clear peak."""


class Placement(NamedTuple):
    grid: Grid
    """The pass's own grid, moved to where it lies in the reference's frame."""
    score: float


def place(reference: Frame, other: Frame, detail: Detail) -> Placement:
    """Starts from the headings of the two grids, and takes no account of their positions."""
    best, side_m = (
        Placement(other.grid, 0.0),
        max(reference.grid.shape) * reference.grid.resolution_m,
    )
    for side, degrees in _ATTEMPTS:
        cell_m = max(side_m / side, reference.grid.resolution_m)
        found = _search(reference, other, cell_m, math.radians(degrees), detail)
        # A half turn fits a symmetric target too, so a later attempt has to do clearly better.
        best = found if found.score > best.score + 0.7 else best
        if best.score > CLEAR_SCORE:
            break
    return best


def _search(
    reference: Frame, other: Frame, cell_m: float, reach: float, detail: Detail
) -> Placement:
    small, moving = reference.resampled(cell_m), other.resampled(cell_m)
    fixed, seen = (texture(each.amplitude, each.valid, detail) for each in (small, moving))
    size = [
        fft.next_fast_len(round(1.6 * max(pair)), True)
        for pair in zip(fixed.shape, seen.shape, strict=True)
    ]
    spectrum, extent = fft.rfft2(fixed, size), fft.rfft2(small.valid.astype("f4"), size)
    centre = other.grid.centre._replace(yaw=small.grid.origin.yaw)
    steps = math.ceil(reach * max(fixed.shape) / 5)
    least = _MIN_OVERLAP * min(small.valid.sum(), moving.valid.sum())
    best, weight = Placement(other.grid, 0.0), None
    for count, turn in enumerate(np.linspace(-reach, reach, 2 * steps + 1).tolist()):
        grid = Grid.centred(centre @ Pose(yaw=-turn), cell_m, (seen.shape[0], seen.shape[1]))
        turned = grid.sample(seen, moving.grid)
        if weight is None or count % 4 == 0:  # The overlap changes slowly with the turn.
            overlap = fft.irfft2(extent * fft.rfft2((turned != 0).astype("f4"), size).conj(), size)
            weight = (overlap > least) / np.sqrt(np.maximum(overlap, 1))
        scores = fft.irfft2(spectrum * fft.rfft2(turned, size).conj(), size) * weight
        chance = math.sqrt(float(np.square(scores).sum()) / max(int(np.count_nonzero(weight)), 1))
        _, peak, _, at = cv2.minMaxLoc(scores)
        if chance and peak > best.score * chance:
            middle, period = np.subtract(fixed.shape, seen.shape)[::-1] / 2, np.array(size[::-1])
            column, row = (at - middle + period / 2) % period + middle - period / 2
            corner = small.grid.origin @ Pose(column * cell_m, -row * cell_m)
            origin = corner @ grid.origin.inverse() @ other.grid.origin
            best = Placement(other.grid._replace(origin=origin), peak / chance)
    return best
