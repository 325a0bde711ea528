"""What every reader gives."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path

from sonar_core.frame import Frame
from sonar_core.grid import Pixels

NO_SEABED = "no usable seabed: it is blank, all of one shade, or only water and noise"


class Source(ABC):
    path: Path
    positioned: bool = False
    """Whether positions are navigation, rather than places within an image."""
    crs: str | None = None
    pixels: Pixels | None = None
    progress: float = 0.0
    """The share of the file that has been read."""
    position_sigma_m: float = 0.0
    """On each axis: what placing it had to assume, over and above the navigation's own error."""

    @property
    def notes(self) -> list[str]:
        """Sentences for the report: what was assumed or left out. Complete after the last frame."""
        return []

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
