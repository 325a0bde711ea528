"""What the matchers all do with float32 pictures."""

import cv2
import numpy as np

Size = tuple[int, int]
"""Rows and columns."""


def sampled(image: np.ndarray, matrix: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """`matrix` takes each (column, row) of the result to the image's."""
    flags = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
    return cv2.warpAffine(image, matrix[:2], shape[::-1], flags=flags)


def at(column: float, row: float) -> np.ndarray:
    """From the cells of a window that starts at this cell to those of the whole."""
    return np.array([[1.0, 0.0, column], [0.0, 1.0, row], [0.0, 0.0, 1.0]])


def spectrum_of(image: np.ndarray, size: Size) -> np.ndarray:
    """In OpenCV's packed form, of the image padded with zeros to that size."""
    padded = np.zeros(size, np.float32)
    padded[: image.shape[0], : image.shape[1]] = image
    return cv2.dft(padded)


def spread(values: np.ndarray) -> float:
    """The standard deviation."""
    return cv2.meanStdDev(values)[1].item()
