"""One input, scanned from end to end: a survey line, a mosaic or an image."""

import heapq
from collections import deque
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from sonar_core.ahead import ahead
from sonar_core.amplitude import to_grey
from sonar_core.detection import Detection
from sonar_core.frame import Frame
from sonar_core.grid import Grid
from sonar_core.mosaic import Mosaic
from sonar_core.pose import wrap
from sonar_core.readers.source import Source
from sonar_core.writers.geotiff import write_raster
from sonar_core.writers.mask import ImageMask
from sonar_perception.geohazard.coverage import Footprint
from sonar_perception.geohazard.detector import Detector

CONTACTS = 48
_CONTACT_CELLS = 128
_NEW_PASS_TURN = np.radians(100)


@dataclass
class Line:
    name: str
    crs: str | None
    positioned: bool
    detections: list[Detection] = field(default_factory=list)
    footprints: list[Footprint] = field(default_factory=list)
    track: list[tuple[float, float]] = field(default_factory=list)
    turns_s: list[float] = field(default_factory=list)
    """When the vehicle had turned far enough to see the same seabed again."""
    pictures: dict[Detection, tuple[np.ndarray, Grid]] = field(default_factory=dict)
    """Close-ups of the best CONTACTS detections."""
    preview: tuple[np.ndarray, Grid] | None = None
    mask: np.ndarray | None = None
    """For an image: 0 or 255 at each of its pixels."""


def scan(
    source: Source,
    detector: Detector,
    mosaic_path: Path | None = None,
    progress: Callable[[float], None] = lambda share: None,
    read_ahead: bool = False,
) -> Line:
    """`read_ahead` builds each frame on a second core."""
    line = Line(source.path.name, source.crs, source.positioned)
    mask = ImageMask(source.pixels) if source.pixels else None
    recent: deque[Frame] = deque(maxlen=2)
    heading: float | None = None
    detector.flush()
    with closing(Mosaic()) as mosaic:
        for frame in ahead(source.stretches()) if read_ahead else source.stretches():
            findings = detector.detect(frame)
            recent.append(frame)
            _keep(line, findings.detections, recent)
            line.footprints.append(Footprint.of(frame))
            line.track += [frame.pose[:2]] if frame.track and source.positioned else []
            if heading is None or abs(wrap(frame.pose.yaw - heading)) > _NEW_PASS_TURN:
                heading = frame.pose.yaw
                line.turns_s.append(frame.time_s)
            mosaic.add(frame)
            if mask:
                mask.add(findings.mask & frame.core, frame.grid)
            progress(source.progress)
        _keep(line, detector.flush(), recent)
        line.preview = mosaic.preview() if mosaic else None
        if mosaic and mosaic_path:
            write_raster(mosaic_path, mosaic, source.crs)
    line.mask = mask.image if mask else None
    return line


def _keep(line: Line, detections: list[Detection], recent: deque[Frame]) -> None:
    line.detections += detections
    best = heapq.nlargest(CONTACTS, [*line.pictures, *detections], key=lambda each: each.score)
    line.pictures = {each: line.pictures.get(each) or _close_up(each, recent) for each in best}


def _close_up(detection: Detection, recent: deque[Frame]) -> tuple[np.ndarray, Grid]:
    """With the frames' own axes, so that shadows fall up or down."""
    _, cell_m, _ = grid = recent[-1].grid
    side_m = max(48 * cell_m, min(5 * detection.length_m, detection.length_m + 12))
    centre = detection.pose._replace(yaw=grid.origin.yaw)
    grid = Grid.centred(centre, side_m / _CONTACT_CELLS, (_CONTACT_CELLS, _CONTACT_CELLS))
    amplitudes = [grid.sample(frame.amplitude, frame.grid) for frame in recent]
    amplitude = np.max(amplitudes, axis=0)
    return to_grey(amplitude, amplitude > 0), grid
