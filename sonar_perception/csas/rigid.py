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
_CLEARLY_BETTER = 0.7
"""A half turn fits a symmetric target too, so a later attempt has to score this much more."""
_PADDING = 1.6
_TURN_STEP_CELLS = 5
"""One step of the turn moves the far side of the picture this far."""
_TURNS_AN_OVERLAP = 4
"""The overlap changes slowly with the turn, so it is found once for this many."""


class Placement(NamedTuple):
    grid: Grid
    """The pass's own grid, moved to where it lies in the reference's frame."""
    score: float


def place(reference: Frame, other: Frame, detail: Detail) -> Placement:
    """Starts from the headings of the two grids, and takes no account of their positions."""
    best = Placement(other.grid, 0.0)
    side_m = max(reference.grid.shape) * reference.grid.resolution_m
    for side, degrees in _ATTEMPTS:
        cell_m = max(side_m / side, reference.grid.resolution_m)
        found = _search(reference, other, cell_m, math.radians(degrees), detail)
        if found.score > best.score + _CLEARLY_BETTER:
            best = found
        if best.score > CLEAR_SCORE:
            break
    return best


def _search(
    reference: Frame, other: Frame, cell_m: float, reach: float, detail: Detail
) -> Placement:
    small, moving = reference.resampled(cell_m), other.resampled(cell_m)
    fixed, seen = (texture(each.amplitude, each.valid, detail) for each in (small, moving))
    size = [
        fft.next_fast_len(round(_PADDING * max(pair)), True)
        for pair in zip(fixed.shape, seen.shape, strict=True)
    ]
    spectrum, extent = fft.rfft2(fixed, size), fft.rfft2(small.valid.astype("f4"), size)
    centre = other.grid.centre._replace(yaw=small.grid.origin.yaw)
    steps = math.ceil(reach * max(fixed.shape) / _TURN_STEP_CELLS)
    least = _MIN_OVERLAP * min(small.valid.sum(), moving.valid.sum())
    best, weight = Placement(other.grid, 0.0), None
    for count, turn in enumerate(np.linspace(-reach, reach, 2 * steps + 1).tolist()):
        grid = Grid.centred(centre @ Pose(yaw=-turn), cell_m, (seen.shape[0], seen.shape[1]))
        turned = grid.sample(seen, moving.grid)
        if weight is None or count % _TURNS_AN_OVERLAP == 0:
            overlap = fft.irfft2(extent * fft.rfft2((turned != 0).astype("f4"), size).conj(), size)
            weight = (overlap > least) / np.sqrt(np.maximum(overlap, 1))
        scores = fft.irfft2(spectrum * fft.rfft2(turned, size).conj(), size) * weight
        shifts = max(int(np.count_nonzero(weight)), 1)
        noise_floor = math.sqrt(float(np.square(scores).sum()) / shifts)
        _, peak, _, at = cv2.minMaxLoc(scores)
        if noise_floor and peak > best.score * noise_floor:
            centred = np.subtract(fixed.shape, seen.shape)[::-1] / 2
            column, row = _unwrapped(np.array(at), centred, np.array(size[::-1]))
            corner = small.grid.origin @ Pose(column * cell_m, -row * cell_m)
            origin = corner @ grid.origin.inverse() @ other.grid.origin
            best = Placement(other.grid._replace(origin=origin), peak / noise_floor)
    return best


def _unwrapped(shift: np.ndarray, expected: np.ndarray, period: np.ndarray) -> np.ndarray:
    """A circular correlation gives a shift only to within its period."""
    return (shift - expected + period / 2) % period + expected - period / 2
