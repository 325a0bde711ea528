"""Peers that place one frame on a taught line, each frame by itself and with no filter.

Pictures are waterfalls: a row a ping.
"""

from itertools import product
from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial import KDTree

from sonar_core.filters import masked_blur, resize

CELL_M, FRAME_PINGS = 0.4, 128
_PEAK_CELLS = 25
"""A second peak must lie further than this from the first."""
_LOWE_RATIO, _INLIER_CELLS = 0.95, 8.0
"""In speckle, the usual ratio of 0.8 leaves too few true matches."""


class Place(NamedTuple):
    confidence: float
    """A peer abstains below some threshold of this."""
    middle: np.ndarray
    """The (column, row) of the frame's middle."""
    yaw: float


def prepared(image: np.ndarray, across_m: float, along_m: float, tight: bool = False) -> np.ndarray:
    """A waterfall, 0 without data: over its column medians, clipped, resampled and band-passed.

    `tight` clips harder, which a line with a bright artefact along it needs.
    """
    seen = np.ma.masked_equal(image.astype(np.float32), 0)
    limits = (0.5, 1.5) if tight else (0, 3)
    level = (seen / np.ma.median(seen, axis=0)).clip(*limits).filled(0).astype(np.float32)
    shape = (round(len(image) * along_m / CELL_M), round(image.shape[1] * across_m / CELL_M))
    valid = resize((image > 0).astype(np.float32), shape) > 0.99
    return band_passed(resize(level, shape), valid, tight)


def band_passed(level: np.ndarray, valid: np.ndarray, tight: bool) -> np.ndarray:
    band = (masked_blur(level, valid, 1) - masked_blur(level, valid, 6)) * valid
    if not tight:
        return band
    limit = 2 * band[valid].std()
    return band.clip(-limit, limit)


class Correlation:
    """Over the whole line, both ways. Its confidence is the best peak over the second."""

    def __init__(self, taught: np.ndarray) -> None:
        self._pad = FRAME_PINGS // 2, taught.shape[1] * 2 // 3
        self._taught = np.pad(taught, [(each, each) for each in self._pad])

    def place(self, frame: np.ndarray) -> Place | None:
        ways = {0.0: frame, np.pi: np.ascontiguousarray(frame[::-1, ::-1])}
        scores = {yaw: cv2.matchTemplate(self._taught, ways[yaw], cv2.TM_CCORR) for yaw in ways}
        yaw = max(scores, key=lambda each: scores[each].max())
        _, best, _, at = cv2.minMaxLoc(scores[yaw])
        cv2.circle(scores[yaw], at, _PEAK_CELLS, 0, cv2.FILLED)
        second = max(*(each.max() for each in scores.values()), 1e-9)
        return Place(best / second, np.subtract(at, self._pad[::-1]) + _middle(frame), yaw)


class WindowedCorrelation:
    """Near a known place, at each of some headings and shears."""

    def __init__(
        self, taught: np.ndarray, reach_cells: int, turns: np.ndarray, shears: np.ndarray
    ) -> None:
        self._taught, self._reach = taught, reach_cells
        self._shapes = list(product(turns.tolist(), shears.tolist()))

    def place(self, frame: np.ndarray, near: np.ndarray) -> Place:
        """`near` is the (column, row) where the frame's middle is expected."""
        size, middle = frame.shape[::-1], _middle(frame)
        corner = np.round(near - middle) - self._reach
        shift = np.c_[np.eye(2), -corner]
        window = cv2.warpAffine(self._taught, shift, np.add(size, 2 * self._reach).tolist())
        found = []
        for turn, shear in self._shapes:
            change = np.array([[1, shear - turn], [turn, 1]])
            warped = cv2.warpAffine(frame, np.c_[change, middle - change @ middle], size)
            _, score, _, at = cv2.minMaxLoc(cv2.matchTemplate(window, warped, cv2.TM_CCORR))
            found.append(Place(score, corner + at + middle, turn))
        return max(found, key=lambda each: each.confidence)


class Sift:
    """With Lowe's ratio test and RANSAC. Its confidence is the number of inliers.

    The model is correlation's, a shift either way along the line, so one match is a sample and all
    are tried. With so few true matches, a model that may also turn and scale is seldom found.
    """

    def __init__(self, taught: np.ndarray) -> None:
        self._sift, self._matcher = cv2.SIFT_create(), cv2.BFMatcher()
        self._points, descriptors = self._describe(taught)
        self._matcher.add([descriptors])

    def _describe(self, image: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        spread = image[image != 0].std() if image.any() else 1
        grey = (128 + 42 * image / spread).clip(0, 255).astype("u1")
        keys, descriptors = self._sift.detectAndCompute(grey, (image != 0).view("u1"))
        return np.array([key.pt for key in keys]), descriptors

    def place(self, frame: np.ndarray) -> Place | None:
        points, descriptors = self._describe(frame)
        pairs = self._matcher.knnMatch(descriptors, k=2) if len(points) else []
        kept = [best for best, second in pairs if best.distance < _LOWE_RATIO * second.distance]
        if not kept:
            return None
        here = points[[each.queryIdx for each in kept]] - _middle(frame)
        there = self._points[[each.trainIdx for each in kept]]
        found = []
        for yaw, middles in ((0.0, there - here), (np.pi, there + here)):
            inliers = KDTree(middles).query_ball_point(middles, _INLIER_CELLS, return_length=True)
            found.append(Place(float(inliers.max()), middles[inliers.argmax()], yaw))
        return max(found, key=lambda each: each.confidence)


def _middle(frame: np.ndarray) -> np.ndarray:
    return (np.array(frame.shape[::-1]) - 1) / 2
