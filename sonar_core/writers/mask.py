"""Masks of frames, put back on the pixels of the image that they came from."""

import cv2
import numpy as np

from sonar_core.grid import Grid, Pixels
from sonar_core.pose import transform


class ImageMask:
    def __init__(self, pixels: Pixels) -> None:
        self._matrix = pixels.matrix
        self.image = np.zeros(pixels.shape, np.uint8)
        """0 or 255, at the input's size."""

    def add(self, mask: np.ndarray, grid: Grid) -> None:
        reach = transform(np.linalg.inv(self._matrix), grid.corners())
        left, top = np.maximum(np.floor(reach.min(axis=0)), 0).astype(int)
        right, bottom = np.ceil(reach.max(axis=0)).astype(int) + 1
        part = self.image[top:bottom, left:right]
        if part.size and mask.any():
            corner = self._matrix @ [[1, 0, left], [0, 1, top], [0, 0, 1]]
            warp = np.linalg.solve(grid.matrix(), corner)[:2]
            flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
            part |= cv2.warpAffine(mask.astype(np.uint8) * 255, warp, part.shape[::-1], flags=flags)
