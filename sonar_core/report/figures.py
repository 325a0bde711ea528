"""Pictures, maps and charts for a report. report.html draws them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from sonar_core.detection import Detection
from sonar_core.grid import Grid
from sonar_core.writers.files import jpeg_url

WHITE = "#ffffff"
RED = "#ff6b6b"
GREEN = "#2ee6a6"
BLUE = "#4db8ff"
YELLOW = "#ffd24d"
COLOURS = (WHITE, RED, GREEN, BLUE, YELLOW)
_GREY = "#39424d"
_MAX_SIDE = 1600
_MAX_POINTS = 3000
"""A longer curve is thinned to about this."""

_LEAST_OUTLINED = 1 / 100
"""Of a map's longer side, as are the next three. A smaller detection is only circled."""
_CIRCLE_RADIUS = 1 / 150
_BAR_ABOVE_FOOT = 0.01
_LABEL_ABOVE_BAR = 0.008
_BAR_INDENT = 0.02
_LONGEST_BAR = 1 / 4
"""Both of a map's width."""

_CHART_SIZE = (1000, 300)
_CHART_ORIGIN = np.array([50, 275])
_AXIS_LENGTHS = np.array([940, -270])
_TICK_LABEL_OFFSETS = ((-8, 20), (-44, 5))
"""For x and for y."""
_HEADROOM = 1.05
_LEAST_TICKS = 3


@dataclass(frozen=True)
class Line:
    """`points` is (n, 2). NaN breaks the line."""

    name: str
    points: np.ndarray
    colour: str


@dataclass
class Figure:
    """Everything is in the units of a `width` by `height` canvas, y down."""

    caption: str
    width: float
    height: float
    image: str = ""
    paths: list[tuple[str, str]] = field(default_factory=list)
    circles: list[tuple[float, float, float]] = field(default_factory=list)
    labels: list[tuple[float, float, str]] = field(default_factory=list)
    legend: list[tuple[str, str]] = field(default_factory=list)
    wide: bool = False
    small: bool = False

    def outline(self, grid: Grid, detection: Detection) -> None:
        line = Line("", np.r_[detection.outline, detection.outline[:1]], YELLOW)
        self.draw(line, grid.to_cells(line.points) + 0.5)

    def draw(self, line: Line, points: np.ndarray) -> None:
        commands = []
        pen = "M"
        for x, y in points[:: max(1, len(points) // _MAX_POINTS)].tolist():
            if np.isfinite(x + y):
                commands.append(f"{pen}{x:.1f},{y:.1f}")
            pen = "L" if np.isfinite(x + y) else "M"
        self.paths.append((" ".join(commands), line.colour))
        if line.name:
            self.legend.append((line.name, line.colour))


def picture(caption: str, image: np.ndarray, wide: bool = False) -> Figure:
    """`image` is uint8, grey or RGB."""
    rows, columns = image.shape[:2]
    if (scale := _MAX_SIDE / max(rows, columns)) < 1:
        size = (max(1, round(columns * scale)), max(1, round(rows * scale)))
        image = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    return Figure(caption, columns, rows, jpeg_url(image), wide=wide)


def seabed_map(
    caption: str,
    image: np.ndarray,
    grid: Grid,
    lines: Sequence[Line] = (),
    detections: Sequence[Detection] = (),
) -> Figure:
    """A picture with tracks and detections, which are in metres, and a scale bar."""
    figure = picture(caption, image, wide=True)
    side = max(grid.shape)
    for line in lines:
        figure.draw(line, grid.to_cells(line.points) + 0.5)
    for each in detections:
        if each.length_m > side * grid.resolution_m * _LEAST_OUTLINED:
            figure.outline(grid, each)
        else:
            x, y = grid.to_cells(each.pose[:2]) + 0.5
            figure.circles.append((round(x, 1), round(y, 1), side * _CIRCLE_RADIUS))
    bar_m = _round_number(grid.shape[1] * grid.resolution_m * _LONGEST_BAR)
    left = figure.width * _BAR_INDENT
    y = figure.height - side * _BAR_ABOVE_FOOT
    bar = np.array([(left, y), (left + bar_m / grid.resolution_m, y)])
    figure.draw(Line("", bar, WHITE), bar)
    figure.labels.append((left, y - side * _LABEL_ABOVE_BAR, f"{bar_m:g} m"))
    return figure


def chart(caption: str, lines: Sequence[Line]) -> Figure:
    """Lines over axes that start at 0. The caption names the axes."""
    figure = Figure(caption, *_CHART_SIZE, wide=True)
    points = np.concatenate([[(1e-6, 1e-6)], *(line.points for line in lines)])
    top = np.nanmax(points, axis=0) * _HEADROOM
    scale = _AXIS_LENGTHS / top
    for axis in (0, 1):
        for tick in np.arange(0, top[axis], _round_number(top[axis] / _LEAST_TICKS)):
            ends = np.array([(0.0, 0.0), top])
            ends[:, axis] = tick
            figure.draw(Line("", ends, _GREY), ends * scale + _CHART_ORIGIN)
            x, y = ends[0] * scale + _CHART_ORIGIN + _TICK_LABEL_OFFSETS[axis]
            figure.labels.append((x, y, f"{tick:g}"))
    for line in lines:
        figure.draw(line, line.points * scale + _CHART_ORIGIN)
    return figure


def _round_number(limit: float) -> float:
    """The largest of 1, 2 and 5 times a power of ten that is within the limit."""
    power = 10 ** np.floor(np.log10(limit))
    return float(max(step * power for step in (1, 2, 5) if step * power <= limit * 1.000001))
