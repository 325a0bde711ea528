"""Frames to measured boulders, outcrops and targets, each reported once."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sonar_core.detection import Detection, Region, Sighting
from sonar_core.frame import Frame
from sonar_perception.geohazard import outlines, shadow
from sonar_perception.geohazard.config import GeohazardConfig
from sonar_perception.geohazard.grouping import groups
from sonar_perception.geohazard.segmenter import Segmenter
from sonar_perception.targets.search import TargetSearch

_MAX_OUTCROP_M = 150.0
"""A longer outcrop is reported in parts, so that the vehicle hears of it in time."""
_SAME_BOULDER = 0.3
_BORDER_CELLS = 3


class Findings(NamedTuple):
    mask: np.ndarray
    """(rows, columns) bool, on the frame's grid: the boulders and rock."""
    detections: list[Detection]
    """Targets, then the rest. An object that runs on into the next frame comes with that one.

    A target comes some frames later still, so its debris has been given as boulders by then:
    `targets.search.without_debris` takes those out of a list.
    """


class Detector:
    def __init__(self, config: GeohazardConfig | None = None) -> None:
        self._config = config or GeohazardConfig()
        self.segmenter = Segmenter(self._config)
        self._open: list[Detection] = []
        self._targets: TargetSearch | None = None
        if not self._config.no_targets:
            threshold, threads = self._config.target_threshold, self._config.threads
            self._targets = TargetSearch(threshold=threshold, threads=threads)

    def detect(self, frame: Frame) -> Findings:
        mask = np.zeros(frame.grid.shape, bool)
        parts, cell_m = dict(self._parts(frame, mask)), frame.grid.resolution_m
        waiting, self._open = self._open, []
        links = [(a, b) for a in waiting for b in parts if self._is_same(a, b, cell_m)]
        finished: list[Detection] = []
        for group in groups([*waiting, *parts], links):
            whole = outlines.joined(group, cell_m)
            # A mosaic's tiles come row by row, so the one below may be a long time coming.
            runs_on = any(parts.get(each, frame.track is None) for each in group)
            runs_on &= whole.length_m < _MAX_OUTCROP_M
            (self._open if runs_on else finished).append(whole)
        hazards = self._labelled(finished)
        targets = self._targets.add(frame, hazards) if self._targets else []
        return Findings(mask, targets + hazards)

    def flush(self) -> list[Detection]:
        """What was still waiting for a neighbour when the frames ended."""
        waiting, self._open = self._open, []
        targets = self._targets.flush() if self._targets else []
        return targets + self._labelled(waiting)

    def _parts(self, frame: Frame, mask: np.ndarray) -> Iterator[tuple[Detection, bool]]:
        """Each object with a cell in the core, and whether it reaches a frame still to come.

        Every object, in the margin too, is drawn into `mask`.
        """
        nadir = frame.nadir()
        for region, score in self.segmenter.scored(frame):
            mask[region.window] |= region.mask
            if frame.core[region.window][region.mask].any():
                part = region.measure(frame.grid, "", score)
                yield _sighted(part, frame, region, nadir), _runs_on(frame, region)

    def _is_same(self, a: Detection, b: Detection, cell_m: float) -> bool:
        is_rock = max(a.length_m, b.length_m) > self._config.max_boulder_m
        return outlines.overlap(a, b, cell_m) > (0 if is_rock else _SAME_BOULDER)

    def _labelled(self, found: list[Detection]) -> list[Detection]:
        return [
            replace(each, label="rock" if each.length_m > self._config.max_boulder_m else "boulder")
            for each in sorted(found, key=lambda each: -each.score)
        ]


def _runs_on(frame: Frame, region: Region) -> bool:
    near = tuple(
        slice(max(s.start - _BORDER_CELLS, 0), s.stop + _BORDER_CELLS) for s in region.window
    )
    margin = frame.valid[near] & ~frame.core[near]
    if frame.track is None or not margin.any():
        return bool(margin.any())
    last_column = near[1].start + np.flatnonzero(margin.any(axis=0))[-1]
    vehicle_column, _ = frame.grid.to_cells(frame.pose[:2])
    return last_column > vehicle_column


def _sighted(
    part: Detection, frame: Frame, region: Region, nadir: tuple[np.ndarray, np.ndarray] | None
) -> Detection:
    if (track := frame.track) is None:
        return part
    east, north = part.pose.x - track.x, part.pose.y - track.y
    abeam = int(np.abs(east * np.cos(track.yaw) + north * np.sin(track.yaw)).argmin())
    sighting = Sighting(float(track.time_s[abeam]) or math.nan, int(track.ping[abeam]))
    if nadir is None:
        return replace(part, sighting=sighting)
    column, row = frame.grid.to_cells(part.pose[:2])
    nadir_row, altitude_m = (float(np.interp(column, range(len(each)), each)) for each in nadir)
    return replace(
        part,
        height_m=shadow.height_m(frame, region, nadir_row, altitude_m),
        sighting=sighting._replace(
            side="port" if row < nadir_row else "starboard",
            range_m=abs(float(row) - nadir_row) * frame.grid.resolution_m,
        ),
    )
