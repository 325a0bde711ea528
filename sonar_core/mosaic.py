"""A north-up picture of the seabed."""

import cv2
import numpy as np

from sonar_core.amplitude import to_grey
from sonar_core.frame import Frame
from sonar_core.grid import Grid
from sonar_core.raster import Raster


class Mosaic(Raster):
    """Cells are the size of the first frame's, or `min_resolution_m`. Grey 0 is no data."""

    def __init__(self, min_resolution_m: float = 0.0) -> None:
        super().__init__(min_resolution_m)

    def add(self, frame: Frame) -> None:
        """The first look at each cell is kept."""
        if not self:
            self.resolution_m = max(self.resolution_m, frame.grid.resolution_m)

        def fill(cells: np.ndarray, grid: Grid) -> None:
            amplitude = frame.on(grid)
            fresh = (cells == 0) & ~np.isnan(amplitude)
            np.copyto(cells, to_grey(cv2.patchNaNs(amplitude, 0), fresh), where=fresh)

        self.edit(frame.grid, fill)
