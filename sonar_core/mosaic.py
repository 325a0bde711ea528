"""A north-up picture of the seabed."""

from sonar_core.amplitude import to_grey
from sonar_core.frame import Frame
from sonar_core.raster import Raster


class Mosaic(Raster):
    """Cells are the size of the first frame's, or `min_resolution_m`. Grey 0 is no data."""

    def __init__(self, min_resolution_m: float = 0.0) -> None:
        super().__init__(min_resolution_m)

    def add(self, frame: Frame) -> None:
        """The first look at each cell is kept."""
        if not self:
            self.resolution_m = max(self.resolution_m, frame.grid.resolution_m)
        self.paint(frame.grid, to_grey(frame.amplitude, frame.valid), frame.valid)
