"""A survey's reviews as labels on its frames. This file does not import torch."""

import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sonar_core.errors import InputError
from sonar_core.frame import Frame
from sonar_core.pose import Pose
from sonar_perception.geohazard.imagery import StoredFrame
from sonar_perception.geohazard.line import Line
from sonar_perception.survey.areas import Placed, placed_frames
from sonar_perception.survey.chart import Chart
from sonar_perception.survey.close_up import frames_near
from sonar_perception.survey.contact import ACCEPT, Final, Review
from sonar_perception.survey.mosaic import quality_by_row
from sonar_perception.survey.store import Store
from sonar_perception.survey.survey import Survey

MIN_REVIEWS = 8
_HELD_OUT_SHARE, _BLOCK_M = 0.25, 15.0
"""Neighbours look alike, so whole squares of seabed are held out."""


class Mark(NamedTuple):
    """An outline on the frames of one pass, in its line's coordinates."""

    line: Line
    frames: list[StoredFrame]
    """The one with the best view of it first."""
    ring: np.ndarray
    is_hazard: bool
    is_boulder: bool
    is_drawn: bool = False


class Reviewed(NamedTuple):
    final: Final
    marks: list[Mark]

    @property
    def is_hazard(self) -> bool:
        return self.final.verdict == ACCEPT

    @property
    def was_found(self) -> bool:
        return bool(self.final.contact.sightings)


class ReviewedSurvey:
    def __init__(self, folder: Path) -> None:
        self.chart, survey = Chart(Store(folder)), Survey(folder)
        self.finals = survey.finals()
        self._placed: dict[str, list[Placed]] = {}
        """By recording: the frames of the site that it lies in."""
        for site in self.chart.sites:
            frames = [each for line in site.lines for each in placed_frames(site, line)]
            self._placed.update((line.recording, frames) for line in site.lines)
        reviewed = (
            Reviewed(each, list(self._marks(each, survey.journal.reviews[each.row["id"]])))
            for each in self.finals
            if each.verdict
        )
        self.reviewed = [each for each in reviewed if each.marks]
        if len(self.reviewed) < MIN_REVIEWS:
            raise InputError(
                f"{folder}: has {len(self.reviewed)} accepted, rejected or added objects on its"
                f" imagery, and training needs {MIN_REVIEWS}; `sonar-auv review` makes more"
            )

    def frame(self, line: Line, stored: StoredFrame) -> Frame:
        return stored.frame(self.chart.imagery(line))

    def split(self, seed: int) -> tuple[list[Reviewed], list[Reviewed]]:
        """Those to train on, and those to hold out."""

        def lot(each: Reviewed) -> int:
            row = each.final.row
            return zlib.crc32(ascii((seed, row["x"] // _BLOCK_M, row["y"] // _BLOCK_M)).encode())

        ordered = sorted(self.reviewed, key=lot)
        count = round(_HELD_OUT_SHARE * len(ordered))
        return ordered[count:], ordered[:count]

    def _marks(self, final: Final, review: Review) -> Iterator[Mark]:
        """What a person drew replaces what the model drew."""
        is_hazard, is_boulder = final.verdict == ACCEPT, final.kind == "boulder"
        is_drawn = is_hazard and (review.is_redrawn or not final.contact.sightings)
        drawn = self._on_mosaic(final) if is_drawn else None
        for seen in final.contact.sightings:
            line = self.chart.lines.get(seen.source)
            if line is None or (is_drawn and (drawn is None or drawn.line is not line)):
                continue
            here = Pose(seen.anchor.x, seen.anchor.y)
            if frames := frames_near(line, here, seen.anchor.time_s, seen.anchor.length_m):
                ring = seen.ring(here.x, here.y)
                yield Mark(line, frames, ring, is_hazard and not is_drawn, is_boulder)
        if drawn:
            yield drawn

    def _on_mosaic(self, final: Final) -> Mark | None:
        """In the pass that the mosaic shows there, since that is what the person saw."""
        place = final.row["x"], final.row["y"]
        views = [
            (_view(each, place), each) for each in self._placed.get(final.contact.recording, ())
        ]
        quality, best = max(views, key=lambda each: each[0], default=(0, None))
        if not quality or best is None:
            return None
        to_line = best.frame.grid.origin @ best.grid.origin.inverse()
        here, length_m = to_line @ Pose(*place), final.row["length_m"]
        frames = frames_near(best.line, here, best.frame.time_s, length_m)
        ring, is_boulder = to_line.apply(final.ring()), final.kind == "boulder"
        return Mark(best.line, frames, ring, is_hazard=True, is_boulder=is_boulder, is_drawn=True)


def _view(placed: Placed, place: tuple[float, float]) -> int:
    """How good it is, from 0 for none."""
    _, cell_m, (rows, columns) = placed.grid
    x, y, _ = placed.grid.origin.inverse() @ Pose(*place)
    if not (0 <= x < columns * cell_m and 0 <= -y < rows * cell_m):
        return 0
    return int(quality_by_row(placed.frame)[int(-y / cell_m), 0])
