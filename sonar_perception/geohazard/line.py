"""One input, scanned from end to end: a survey line, a mosaic or an image."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import BinaryIO

import numpy as np

from sonar_core.ahead import ahead
from sonar_core.detection import Detection
from sonar_core.frame import Frame
from sonar_core.pose import wrap
from sonar_core.readers.source import Source
from sonar_core.writers.mask import ImageMask
from sonar_perception.geohazard.coverage import Footprint
from sonar_perception.geohazard.detector import Detector
from sonar_perception.geohazard.imagery import StoredFrame
from sonar_perception.targets.search import without_debris

TRACK = np.dtype([(name, float) for name in ("time_s", "ping", "x", "y", "yaw", "altitude_m")])
"""The sonar at one ping."""
_NEW_PASS_TURN = np.radians(100)


@dataclass(eq=False)
class Line:
    name: str
    crs: str | None
    positioned: bool
    detections: list[Detection] = field(default_factory=list)
    footprints: list[Footprint] = field(default_factory=list)
    frames: list[StoredFrame] = field(default_factory=list)
    track: np.ndarray = field(default_factory=lambda: np.zeros(0, TRACK))
    turns_s: list[float] = field(default_factory=list)
    """When the vehicle had turned far enough to see the same seabed again."""
    pixels: list[list[float]] | None = None
    """For an image: 3 x 3, from its pixels to metres."""
    mask: np.ndarray | None = None
    """For an image: 0 or 255 at each of its pixels."""
    notes: list[str] = field(default_factory=list)
    position_sigma_m: float = 0.0
    """What placing it had to assume, over and above the navigation's own error."""
    recording: str = ""
    """Tells its recording from every other, whatever their names."""


class LineBuilder:
    """Adds frames to a line, which may have some already."""

    def __init__(self, line: Line) -> None:
        self.line, self._tracks = line, [line.track]
        self._heading: float | None = None
        """At the start of the pass that is being flown."""
        if len(line.track):
            since_s = line.turns_s[-1] if line.turns_s else line.footprints[0].time_s
            self._heading = float(
                line.track["yaw"][np.abs(line.track["time_s"] - since_s).argmin()]
            )

    def add(self, frame: Frame) -> None:
        self.line.footprints.append(Footprint.of(frame))
        if self.line.positioned:
            self._tracks.append(_track(frame))
        if self._heading is None:
            self._heading = frame.pose.yaw
        elif abs(wrap(frame.pose.yaw - self._heading)) > _NEW_PASS_TURN:
            self._heading = frame.pose.yaw
            self.line.turns_s.append(frame.time_s)

    def finish(self) -> Line:
        """The line so far. More may be added afterwards."""
        self.line.detections = without_debris(self.line.detections)
        self.line.track = np.concatenate(self._tracks)
        self._tracks = [self.line.track]
        return self.line


def scan(
    source: Source,
    detector: Detector,
    imagery: BinaryIO | None = None,
    progress: Callable[[float], None] = lambda share: None,
    read_ahead: bool = False,
) -> Line:
    """The frames are kept in `imagery`. `read_ahead` builds each on a second core."""
    line = Line(source.path.name, source.crs, source.positioned)
    mask = ImageMask(source.pixels) if source.pixels else None
    builder = LineBuilder(line)
    detector.flush()
    for frame in ahead(source.stretches()) if read_ahead else source.stretches():
        findings = detector.detect(frame)
        line.detections += findings.detections
        builder.add(frame)
        if imagery:
            line.frames.append(StoredFrame.write(frame, imagery))
        if mask:
            mask.add(findings.mask & frame.core, frame.grid)
        progress(source.progress)
    line.detections += detector.flush()
    builder.finish()
    line.pixels = source.pixels.matrix.tolist() if source.pixels else None
    line.mask = mask.image if mask else None
    line.notes, line.position_sigma_m = source.notes, source.position_sigma_m
    return line


def _track(frame: Frame) -> np.ndarray:
    if (own := frame.track) is None:
        return np.zeros(0, TRACK)
    columns = own.time_s, own.ping, own.nadir_x, own.nadir_y, own.yaw, own.altitude_m
    return np.rec.fromarrays(columns, dtype=TRACK)
