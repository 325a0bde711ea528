"""A frame as a route keeps it: its own seabed, at the route's cell size, in 8 bits."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from sonar_core.errors import InputError
from sonar_core.filters import masked_resize, resize
from sonar_core.frame import Frame, Track
from sonar_core.grid import Grid
from sonar_core.pose import Pose

CELLS_A_METRE = 1400
"""Cells for each metre of route, whatever the swath. Storage and matching cost follow this."""
GREY_A_NEPER, TYPICAL_GREY = 32, 128
_DARKEST = 0.02
"""Against typical seabed. Its grey is still above 0, which means no data."""
BLANK_SHAPE = (2, 2)


def cell_size_m(frame: Frame) -> float:
    swath_m = frame.grid.shape[0] * frame.grid.resolution_m
    return max(frame.grid.resolution_m, round(math.sqrt(swath_m / CELLS_A_METRE), 3))


@dataclass(frozen=True, eq=False)
class View:
    grid: Grid
    grey: np.ndarray
    """(rows, columns) uint8 log amplitude. Typical seabed is 128, and 0 is no data."""
    track: Track
    """About an entry a metre, with the frame's first, centre and last pings among them."""

    @classmethod
    def from_frame(cls, frame: Frame, cell_m: float) -> "View":
        if frame.track is None:
            raise InputError("has no track: teach and repeat needs side-scan pings or a waterfall")
        scale = frame.grid.resolution_m / cell_m
        left, _, width, _ = cv2.boundingRect(frame.core.view(np.uint8))
        # A cell of overlap leaves no seam between neighbours.
        pad = math.ceil(1 / scale)
        left, right = max(left - pad, 0), min(left + width + pad, frame.grid.shape[1])
        rows = frame.grid.shape[0]
        shape = (max(1, round(rows * scale)), max(1, round((right - left) * scale)))
        part = np.s_[:, left:right]
        amplitude, valid = masked_resize(frame.amplitude[part], frame.valid[part], shape)
        valid &= cv2.dilate(resize(frame.core[part].view(np.uint8), shape), None) > 0
        level = cv2.log(np.maximum(amplitude, np.float32(_DARKEST)))
        grey = cv2.convertScaleAbs(level, alpha=GREY_A_NEPER, beta=TYPICAL_GREY) * valid
        x, y = frame.grid.to_world(((left + right - 1) / 2, (rows - 1) / 2))
        centre = Pose(float(x), float(y), frame.grid.origin.yaw)
        return cls(Grid.centred(centre, cell_m, shape), grey, _thin(frame.track))

    @classmethod
    def blank(cls, track: Track, cell_m: float) -> "View":
        """Of a stretch that was flown without seeing the seabed."""
        grid = Grid.centred(track.pose(track.centre), cell_m, BLANK_SHAPE)
        return cls(grid, np.zeros(grid.shape, np.uint8), track)

    @classmethod
    def joined(cls, views: Sequence["View"]) -> "View":
        """Successive views as one, placed by their odometry, with the middle one's track."""
        if len(views) == 1:
            return views[0]
        middle = views[len(views) // 2]
        corners = np.concatenate([view.grid.corners() for view in views])
        grid = Grid.around(corners, middle.grid.origin, middle.grid.resolution_m)
        grey = np.zeros(grid.shape, np.uint8)
        for view in views:
            drawn = grid.sample(view.grey, view.grid, nearest=True)
            np.copyto(grey, drawn, where=drawn > 0)
        return cls(grid, grey, middle.track)

    @property
    def pose(self) -> Pose:
        return self.track.pose(self.track.centre)

    @property
    def course(self) -> float:
        """The direction of travel, which a current turns away from the heading."""
        first, last = self.track.pose(0), self.track.pose(-1)
        if first.distance(last) < 1:
            return self.pose.yaw
        return math.atan2(last.y - first.y, last.x - first.x)

    def track_rows(self) -> np.ndarray:
        """(columns,) float32: the row that the vehicle's track has in each column."""
        x, y = self.grid.to_cells(self.pose[:2])
        slope = np.clip(math.tan(self.grid.origin.yaw - self.course), -1, 1)
        return (y + slope * (np.arange(self.grid.shape[1]) - x)).astype(np.float32)

    def halved(self) -> "View":
        rows, columns = (max(1, side // 2) for side in self.grid.shape)
        grey = self.grey[: 2 * rows, : 2 * columns]
        mean, valid = masked_resize(grey.astype(np.float32), grey > 0, (rows, columns))
        grid = Grid(self.grid.origin, 2 * self.grid.resolution_m, (rows, columns))
        return View(grid, cv2.convertScaleAbs(mean) * valid, self.track)


def _thin(track: Track) -> Track:
    half_length_m = np.hypot(np.diff(track.x), np.diff(track.y)).sum() / 2
    count = math.ceil(half_length_m) + 1
    before = np.linspace(0, track.centre, count, endpoint=False)
    after = np.linspace(track.centre, len(track.x) - 1, count + 1)
    return Track(*np.array(track, float)[:, np.r_[before, after].round().astype(int)])
