"""The squares of a picture that the saliency network is shown. Training cuts the same ones.

The network sees further than a training crop is wide, so it is right only on inputs of that size.
"""

import math
from collections.abc import Callable, Sequence
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from sonar_core.detection import regions
from sonar_core.filters import resize

_OVERLAP = 0.35
_CANDIDATE_ODDS, _ROOM, _LEAST_SHARE = -2.5, 1.6, 0.2


class Window(NamedTuple):
    """A square, in cells. It may reach outside the picture."""

    left: int
    top: int
    side: int


def tiles(shape: tuple[int, ...], side: int) -> list[Window]:
    """Overlapping windows that cover a picture."""

    def starts(cells: int) -> list[int]:
        if cells <= side:
            return [(cells - side) // 2]
        count = 1 + math.ceil((cells - side) / (side * (1 - _OVERLAP)))
        return np.linspace(0, cells - side, count).round().astype(int).tolist()

    return [Window(left, top, side) for top, left in product(*map(starts, shape))]


def candidates(odds: np.ndarray, count: int) -> list[Window]:
    """Windows round the likeliest regions of (rows, columns) log odds, best first."""
    reach = max(odds.shape) // 40 | 1
    marked = cv2.morphologyEx(
        (odds > _CANDIDATE_ODDS).view(np.uint8), cv2.MORPH_CLOSE, np.ones((reach, reach))
    )
    found = []
    for region in sorted(regions(marked, reach), key=lambda each: -each.peak(odds))[:count]:
        rows, columns = region.window
        side = round(max(_ROOM * max(region.mask.shape), _LEAST_SHARE * max(odds.shape)))
        left, top = ((each.start + each.stop - side) // 2 for each in (columns, rows))
        found.append(Window(left, top, side))
    return found


class Viewer(NamedTuple):
    network: Callable[[np.ndarray], np.ndarray]
    """(outputs, side, side) for (channels, side, side)."""
    side: int

    def whole(self, channels: np.ndarray) -> np.ndarray:
        """(outputs, rows, columns) for a picture of any size, at its own scale."""
        return self.through(channels, tiles(channels.shape[1:], self.side))[0]

    def through(
        self, channels: np.ndarray, windows: Sequence[Window]
    ) -> tuple[np.ndarray, np.ndarray]:
        """The mean of the outputs, and its weight: 1 in the middle of a window, 0 outside."""
        weight, parts = np.zeros(channels.shape[1:], np.float32), []
        for left, top, side in windows:
            here = np.s_[max(top, 0) : top + side, max(left, 0) : left + side]
            (rows, columns), up, back = weight[here].shape, max(-top, 0), max(-left, 0)
            there = np.s_[up : up + rows, back : back + columns]
            crop = np.zeros((len(channels), side, side), np.float32)
            crop[:, *there] = channels[:, *here]
            outputs = _resized(self.network(_resized(crop, self.side)), side)
            ramp = np.bartlett(side + 2)[1:-1].astype(np.float32)
            own = np.outer(ramp, ramp)[there]
            weight[here] += own
            parts.append((here, own * outputs[:, *there]))
        total = np.zeros((len(outputs), *weight.shape), np.float32)
        for here, part in parts:
            total[:, *here] += part
        return total / np.maximum(weight, 1e-9), weight


def _resized(planes: np.ndarray, side: int) -> np.ndarray:
    return np.array([resize(each, (side, side)) for each in planes])
