"""What alignment compares of two passes, and the warp between them."""

import cv2
import numpy as np

from sonar_core.filters import blur, masked_blur
from sonar_core.frame import Frame


def texture(frame: Frame) -> np.ndarray:
    """(rows, columns) float32 of even contrast, and exactly 0 without data.

    The bright disc at the centre of a pass moves with the circle, so broad shapes are left out.
    """
    level = cv2.log(np.maximum(frame.amplitude, np.float32(0.05)))
    detail = blur((level - masked_blur(level, frame.valid, 5)) * frame.valid, 0.7)
    contrast = np.sqrt(masked_blur(detail * detail, frame.valid, 16) + np.float32(1e-6))
    return np.clip(detail / contrast, -2.5, 2.5) * frame.valid


def warped(image: np.ndarray, flow: np.ndarray) -> np.ndarray:
    """`image` at p + flow, for each cell p of (rows, columns, 2) `flow`. Zero outside it."""
    return cv2.remap(image, cells(flow.shape[:2]) + flow, None, cv2.INTER_LINEAR)


def cells(shape: tuple[int, ...]) -> np.ndarray:
    """(rows, columns, 2) float32: each cell's column and row."""
    places = np.empty((*shape, 2), np.float32)
    places[..., 0], places[..., 1] = np.arange(shape[1]), np.arange(shape[0])[:, None]
    return places
