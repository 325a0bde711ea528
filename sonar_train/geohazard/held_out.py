"""What a model has gained on reviews that it never saw. This file does not import torch."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely
from scipy.stats import binomtest

from sonar_perception.geohazard.config import GeohazardConfig
from sonar_perception.geohazard.detector import Detector
from sonar_perception.geohazard.imagery import StoredFrame
from sonar_perception.geohazard.line import Line
from sonar_perception.geohazard.outlines import polygon
from sonar_train.geohazard.reviews import Mark, Reviewed, ReviewedSurvey

_MIN_COVER = 0.25
"""The share of a reviewed outline that must be marked for it to count as found."""
_SIGNIFICANCE = 0.05
_MAX_FRAMES = 100
"""That are searched for new detections."""


class Gain(NamedTuple):
    held_out: int
    missed: tuple[int, int]
    """Before and after, as is `false`."""
    false: tuple[int, int]
    fixed: int
    broken: int
    doubtful: float
    """Its detections that the survey lacks, beyond what the reviews explain, for as much seabed."""

    @property
    def verdict(self) -> str:
        """Reviews are of what the old model found, so they cannot show a new model's own faults."""
        if _is_clearly_more(self.broken, self.fixed):
            return "worse than the survey's model"
        if not _is_clearly_more(self.fixed, self.broken):
            return "no gain shown: so few reviews could differ this much by chance"
        if self.doubtful >= self.fixed - self.broken:
            return "no gain shown: it finds much that nobody has reviewed"
        return "better than the survey's model"

    def facts(self) -> dict[str, object]:
        return {
            "Reviews held out": self.held_out,
            "Accepted or added, but missed": "{} before, {} now".format(*self.missed),
            "Rejected, but found": "{} before, {} now".format(*self.false),
            "Verdict": self.verdict,
        }


def _is_clearly_more(count: int, other: int) -> bool:
    """By the sign test."""
    return (
        count > 0 and binomtest(count, count + other, alternative="greater").pvalue < _SIGNIFICANCE
    )


class _Finder:
    def __init__(self, survey: ReviewedSurvey, model: Path) -> None:
        self._survey = survey
        self._detector = Detector(GeohazardConfig(model=str(model), no_targets=True))
        self._found: dict[tuple[Line, int], list[shapely.Geometry]] = {}

    def shapes(self, line: Line, stored: StoredFrame) -> list[shapely.Geometry]:
        if (key := (line, stored.cells.offset)) not in self._found:
            found = self._detector.detect(self._survey.frame(line, stored)).detections
            found += self._detector.flush()
            self._found[key] = [polygon(e.outline, stored.grid.resolution_m / 2) for e in found]
        return self._found[key]

    def finds_any_of(self, reviewed: Reviewed) -> bool:
        """Not by an outline that a person has replaced."""
        marks = (each for each in reviewed.marks if each.is_hazard == reviewed.is_hazard)
        return any(map(self._finds, marks))

    def _finds(self, mark: Mark) -> bool:
        own = polygon(mark.ring, mark.frames[0].grid.resolution_m / 2)
        shapes = self.shapes(mark.line, mark.frames[0])
        covered = sum(own.intersection(each).area for each in shapes if own.intersects(each))
        return covered > _MIN_COVER * own.area


def gain(survey: ReviewedSurvey, held_out: Sequence[Reviewed], model: Path) -> Gain:
    finder = _Finder(survey, model)
    true = np.array([each.is_hazard for each in held_out])
    before = np.array([each.was_found for each in held_out])
    now = np.array([finder.finds_any_of(each) for each in held_out])
    recovered = int(np.sum(true & now & ~before))
    new = _new_for_each_old(survey, finder) * max(int(before.sum()), 1)
    return Gain(
        held_out=len(held_out),
        missed=(int(np.sum(true & ~before)), int(np.sum(true & ~now))),
        false=(int(np.sum(~true & before)), int(np.sum(~true & now))),
        fixed=int(np.sum((before != true) & (now == true))),
        broken=int(np.sum((before == true) & (now != true))),
        doubtful=max(0.0, new - recovered),
    )


def _new_for_each_old(survey: ReviewedSurvey, finder: _Finder) -> float:
    """The model's detections where the survey has none, over the survey's on the same frames."""
    frames = [(line, each) for line in survey.chart.entries for each in line.frames]
    trees = {
        line: shapely.STRtree([polygon(each.outline) for each in line.detections])
        for line in survey.chart.entries
    }
    new = old = 0
    for line, stored in frames[:: 1 + len(frames) // _MAX_FRAMES]:
        old += len(trees[line].query(shapely.Polygon(stored.grid.corners()), "intersects"))
        new += sum(not len(trees[line].query(e, "intersects")) for e in finder.shapes(line, stored))
    return new / max(old, 1)
