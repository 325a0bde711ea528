"""Peers that place one 128-ping frame on a whole taught line, with no prior and no filter."""

import cv2
import numpy as np
from scipy.spatial import KDTree

from sonar_core.filters import masked_blur, resize

CELL_M, FRAME_PINGS = 0.4, 128


def prepared(image: np.ndarray, across_m: float, along_m: float, tight: bool = False) -> np.ndarray:
    """A waterfall, 0 without data: over its column medians, clipped, resampled and band-passed.

    `tight` clips harder, which a line with a bright artefact along it needs.
    """
    seen = np.ma.masked_equal(image.astype(np.float32), 0)
    limits = (0.5, 1.5) if tight else (0, 3)
    level = (seen / np.ma.median(seen, axis=0)).clip(*limits).filled(0).astype(np.float32)
    shape = (round(len(image) * along_m / CELL_M), round(image.shape[1] * across_m / CELL_M))
    level, valid = resize(level, shape), resize((image > 0).astype(np.float32), shape) > 0.99
    band = (masked_blur(level, valid, 1) - masked_blur(level, valid, 6)) * valid
    return band.clip(-2 * band[valid].std(), 2 * band[valid].std()) if tight else band


class Correlation:
    def __init__(self, taught: np.ndarray) -> None:
        self._pad = FRAME_PINGS // 2, taught.shape[1] * 2 // 3
        self._taught = np.pad(taught, [(each, each) for each in self._pad])

    def place(self, frame: np.ndarray) -> tuple[float, np.ndarray, bool] | None:
        """A score, the (column, row) of the frame's middle, and whether it runs the other way."""
        found = []
        for back in (False, True):
            turned = np.ascontiguousarray(frame[::-1, ::-1]) if back else frame
            _, score, _, at = cv2.minMaxLoc(cv2.matchTemplate(self._taught, turned, cv2.TM_CCORR))
            found.append((score, np.subtract(at, self._pad[::-1]) + _middle(frame), back))
        return max(found, key=lambda each: each[0])


class Sift:
    def __init__(self, taught: np.ndarray) -> None:
        self._sift = cv2.SIFT_create()
        self._points, self._descriptors = self._describe(taught)

    def _describe(self, image: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        grey = (128 + 42 * image / max(image[image != 0].std() if image.any() else 0, 1e-6)).clip(
            0, 255
        )
        keys, descriptors = self._sift.detectAndCompute(grey.astype("u1"), (image != 0).view("u1"))
        return np.array([key.pt for key in keys]), descriptors

    def place(self, frame: np.ndarray) -> tuple[float, np.ndarray, bool] | None:
        """Each keypoint's nearest match votes for a shift."""
        points, descriptors = self._describe(frame)
        if not len(points):
            return None
        there = self._points[
            [each.trainIdx for each in cv2.BFMatcher().match(descriptors, self._descriptors)]
        ]
        found = []
        for back in (False, True):
            middles = there - (points - _middle(frame)) * (-1 if back else 1)
            votes = KDTree(middles).query_ball_point(middles, 8, return_length=True)
            found.append((int(votes.max()), middles[votes.argmax()], back))
        best = max(found, key=lambda each: each[0])
        return best if best[0] >= 4 else None


def _middle(frame: np.ndarray) -> np.ndarray:
    return (np.array(frame.shape[::-1]) - 1) / 2
