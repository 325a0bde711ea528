"""What every reader gives."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sonar_core.frame import Frame


class Pixels(NamedTuple):
    """An input image's own pixels. `matrix` is 3 x 3, from (column, row) of a centre to metres."""

    matrix: np.ndarray
    shape: tuple[int, int]


class Source(ABC):
    path: Path
    positioned: bool = False
    """Whether positions are navigation, rather than places within an image."""
    crs: str | None = None
    pixels: Pixels | None = None
    progress: float = 0.0
    """The share of the file that has been read."""

    @abstractmethod
    def frames(self) -> Iterator[Frame]:
        """Streams the frames, holding few at a time."""

    def pixels_under(self, frame: Frame) -> Pixels | None:
        """Its own pixels, in the coordinates of one of its frames."""
        return self.pixels

    def stretches(self) -> Iterator[Frame]:
        """The frames, or longer ones where nothing waits for them: a segmenter needs context."""
        return self.frames()

    @abstractmethod
    def describe(self) -> dict[str, str]:
        """Facts for `sonar-auv info`."""

    @abstractmethod
    def whole(self) -> Frame:
        """All of it as one frame, for saliency."""
