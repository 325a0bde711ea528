"""Local means of a picture's valid cells. A wide one is smooth, so it is found on coarse cells."""

import cv2
import numpy as np

from sonar_core.filters import blur

_LEAST_SIGMA = 2.0
"""In coarse cells. A narrower mean would show their edges."""


class Pooled:
    """The coarse cells for means of about these widths, along the rows and down the columns."""

    def __init__(self, weight: np.ndarray, sigma: float, sigma_rows: float) -> None:
        """`weight` is float32: 1 for a valid cell, and 0 for the rest."""
        self._shape = weight.shape
        self._step, self._step_rows = (_step_for(each) for each in (sigma, sigma_rows))
        self._weight = self.shrunk(weight)

    def shrunk(self, image: np.ndarray) -> np.ndarray:
        """`image` must be 0 where it is not valid."""
        rows, columns = self._shape
        below, right = -rows % self._step_rows, -columns % self._step
        padded = cv2.copyMakeBorder(image, 0, below, 0, right, cv2.BORDER_CONSTANT, value=0)
        size = (columns + right) // self._step, (rows + below) // self._step_rows
        return cv2.resize(padded, size, interpolation=cv2.INTER_AREA)

    def mean(self, shrunk: np.ndarray, sigma: float, sigma_rows: float) -> np.ndarray:
        """On the coarse cells. The widths are in fine ones."""
        sigmas = sigma / self._step, sigma_rows / self._step_rows
        return blur(shrunk, *sigmas) / np.maximum(blur(self._weight, *sigmas), np.float32(1e-4))

    def mean_of_mean(self, mean: np.ndarray, sigma: float, sigma_rows: float) -> np.ndarray:
        return self.mean(mean * self._weight, sigma, sigma_rows)

    def enlarged(self, coarse: np.ndarray) -> np.ndarray:
        size = coarse.shape[1] * self._step, coarse.shape[0] * self._step_rows
        return cv2.resize(coarse, size)[: self._shape[0], : self._shape[1]]


def local_mean(image: np.ndarray, weight: np.ndarray, sigma: float) -> np.ndarray:
    """`image` must be 0 where `weight` is."""
    pooled = Pooled(weight, sigma, sigma)
    return pooled.enlarged(pooled.mean(pooled.shrunk(image), sigma, sigma))


def _step_for(sigma: float) -> int:
    """A power of two."""
    return 2 ** max(int(np.log2(sigma / _LEAST_SIGMA)), 0)
