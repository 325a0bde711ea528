"""Square crops of a user's pictures, turned, mirrored and zoomed at random."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from sonar_train.samples import Sample

_NEAR_TARGET = 0.35
"""The share of the crops that are chosen for a marked cell, since targets are rare."""
_CELLS_A_CROP_CELL, _MAX_STRETCH = (1 / 1.6, 1.28), 1.25
_OVERHANG, _OFF_CENTRE = 1 / 12, 0.4
"""As shares of a crop's side."""
_ROOMY = 1.5
"""In a picture this many crops wide, a crop must be aimed at a target to show it."""
_SMOOTHED_BELOW = 0.7
"""Interpolation would smooth the speckle that real frames have, so only an enlargement gets it."""


class Crops:
    def __init__(self, samples: Sequence[Sample], side: int) -> None:
        self._samples, self.side = samples, side
        sizes = np.array([each.truth.size for each in samples], float)
        marked = np.sqrt([np.count_nonzero(each.truth > 0.5) for each in samples])
        self._by_size = sizes / sizes.sum()
        self._by_marks = marked / marked.sum() if marked.any() else self._by_size

    def draw(self, rng: np.random.Generator, max_turn: float) -> tuple[np.ndarray, np.ndarray]:
        """(channels + 2, side, side) with truth and weight last, and its axes, 2 x 2."""
        is_near_target = rng.random() < _NEAR_TARGET
        chances = self._by_marks if is_near_target else self._by_size
        sample = self._samples[rng.choice(len(chances), p=chances)]
        scale = np.exp(rng.uniform(*np.log(_CELLS_A_CROP_CELL)))
        scale *= _MAX_STRETCH ** rng.uniform(-1, 1, 2)
        centre = self._centre(sample.truth, scale, is_near_target, rng)
        angle = rng.uniform(-max_turn, max_turn)
        cos, sin = math.cos(angle), math.sin(angle)
        axes = np.array([[cos, -sin], [sin, cos]]) * scale * rng.choice([-1, 1], 2)
        interpolation = cv2.INTER_LINEAR if scale.min() < _SMOOTHED_BELOW else cv2.INTER_NEAREST
        return self._cut(sample, centre, axes, interpolation), axes

    def _centre(
        self, truth: np.ndarray, scale: np.ndarray, is_near_target: bool, rng: np.random.Generator
    ) -> np.ndarray:
        """Its x and y."""
        room = np.array(truth.shape[::-1])
        if is_near_target and room.max() > _ROOMY * self.side:
            marks = cv2.findNonZero((truth > 0.5).view(np.uint8))
            if marks is not None:
                offset = rng.uniform(-_OFF_CENTRE, _OFF_CENTRE, 2) * self.side
                return rng.choice(marks.reshape(-1, 2)) + offset
        slack = np.maximum(room - self.side * scale, 0) / 2 + _OVERHANG * self.side
        return room / 2 + rng.uniform(-slack, slack)

    def _cut(
        self, sample: Sample, centre: np.ndarray, axes: np.ndarray, interpolation: int
    ) -> np.ndarray:
        size = self.side, self.side
        warp = np.c_[axes, centre - axes @ size / 2]
        flags = cv2.WARP_INVERSE_MAP | interpolation
        planes = (e.astype(np.float32) for e in (*sample.channels, sample.truth, sample.weight))
        return np.array([cv2.warpAffine(each, warp, size, flags=flags) for each in planes])
