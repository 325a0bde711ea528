"""Searches a line for targets at several scales, each as soon as enough of it has gone by."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import shapely

from sonar_core.detection import Detection, Sighting
from sonar_core.frame import Frame
from sonar_core.inference import Model
from sonar_perception.geohazard.outlines import polygon
from sonar_perception.targets.candidates import Candidate, merged
from sonar_perception.targets.close_view import close_view
from sonar_perception.targets.finder import LABEL, SHIPPED, SLACK_CELLS, TASK, Finder
from sonar_perception.targets.trail import Trail
from sonar_perception.targets.view import LARGEST_CELLS, SMALLEST_CELLS

CELLS_M = (0.18, 0.42, 1.0)
"""Together they show the network anything from 4 to 160 m long."""
_SMALL_M = (1.0, SMALLEST_CELLS * CELLS_M[0])
"""The lengths of the hazards that get a close view, since those scales are too coarse for them."""
_BOULDERS_A_TARGET = 10
"""Of that size, as assumed for real seabed. In training there are about as many of each."""
_MAX_COARSENING = 2.0
"""A view has cells no finer than the frames'. From this much coarser, the next view serves."""
_CONTEXT_CELLS = LARGEST_CELLS * 0.55
_STEP_CELLS, _MAX_STEP_M = 400, 100.0
"""Longer steps repeat less context, but keep the vehicle waiting."""
_MAX_GAP_M = 50.0
_DEBRIS_M, _DEBRIS_SHARE = 1.0, 0.5
_LIKELY = 0.5
"""A target that is more likely wrong than right must not hide real boulders."""


class _Seen(NamedTuple):
    candidate: Candidate
    travel_m: float
    """Where it was abeam."""
    sighting: Sighting


class TargetSearch:
    """A target is given once the coarsest view has passed it, which may be 270 m later."""

    def __init__(self, model: Path = SHIPPED, threshold: float = 0.0, threads: int = 1) -> None:
        """A `threshold` of 0 is the model's own."""
        self._finder = Finder(Model(model, TASK, threads))
        self._threshold = threshold or self._finder.model.card.threshold
        self._finest_m: float
        self._searched_m: dict[float, float]
        """The travel up to which each view has been searched, by the size of its cells."""
        self._start()

    def add(self, frame: Frame, hazards: Sequence[Detection] = ()) -> list[Detection]:
        """`hazards` are the boulders found in this frame. Some may be small targets."""
        is_new_line = self._trail and self._trail.gap_m(frame) > _MAX_GAP_M
        found = self.flush() if is_new_line else []
        self._trail.add(frame)
        self._finest_m = min(self._finest_m, frame.grid.resolution_m)
        for hazard in hazards:
            self._waiting += self._close_to(hazard, frame)
        for cell_m, searched_m in self._searched_m.items():
            ready_m = self._trail.travel_m - _CONTEXT_CELLS * cell_m
            if ready_m - searched_m >= min(_STEP_CELLS * cell_m, _MAX_STEP_M):
                self._search(cell_m, ready_m)
        return found + self._settled(min(self._searched_m.values()))

    def flush(self) -> list[Detection]:
        for cell_m in CELLS_M:
            self._search(cell_m, math.inf)
        found = self._settled(math.inf)
        self._start()
        return found

    def _start(self) -> None:
        self._trail, self._finest_m = Trail(CELLS_M), math.inf
        self._searched_m = dict.fromkeys(CELLS_M, 0.0)
        self._waiting: list[_Seen] = []

    def _close_to(self, hazard: Detection, frame: Frame) -> Iterator[_Seen]:
        is_small = _SMALL_M[0] <= hazard.length_m <= _SMALL_M[1]
        if is_small and (close := close_view(frame, hazard)):
            travel_m = self._trail.travel_m if frame.track else math.nan
            for each in self._finder.candidates(close):
                doubted = self._finder.where_rarer(each, _BOULDERS_A_TARGET)
                yield _Seen(doubted, travel_m, hazard.sighting)

    def _search(self, cell_m: float, to_m: float) -> None:
        from_m, self._searched_m[cell_m] = self._searched_m[cell_m], to_m
        if self._finest_m > _MAX_COARSENING * cell_m and cell_m != CELLS_M[-1]:
            return
        context_m, slack_m = _CONTEXT_CELLS * cell_m, SLACK_CELLS * cell_m
        stretch = from_m - context_m, to_m + context_m
        for view in self._trail.views(cell_m, *stretch):
            for each in self._finder.candidates(view):
                travel_m, sighting = self._trail.abeam(each.middle, *stretch)
                is_elsewhere = travel_m < from_m - slack_m or travel_m > to_m + slack_m
                if not is_elsewhere:
                    self._waiting.append(_Seen(each, travel_m, sighting))
        self._trail.forget(min(m - _CONTEXT_CELLS * cell for cell, m in self._searched_m.items()))

    def _settled(self, searched_m: float) -> list[Detection]:
        """Those that no view still to come could find to be a part of something larger."""
        latest_m = searched_m - LARGEST_CELLS * CELLS_M[-1] / 2
        found, settled = [], set()
        for target, members in merged([each.candidate for each in self._waiting]):
            seen = self._waiting[members[0]]
            if seen.travel_m < latest_m or searched_m == math.inf:
                settled.update(members)
                if self._finder.score(target) >= self._threshold:
                    found.append(self._finder.detection(target, seen.sighting))
        self._waiting = [each for index, each in enumerate(self._waiting) if index not in settled]
        return found


def without_debris(detections: Sequence[Detection]) -> list[Detection]:
    """Less the boulders and rock that lie mostly within a likely target, as a part of it."""
    likely = (each for each in detections if each.label == LABEL and each.score >= _LIKELY)
    targets = [polygon(each.outline, _DEBRIS_M) for each in likely]
    wreckage = shapely.union_all(targets)
    shapely.prepare(wreckage)

    def is_debris(each: Detection) -> bool:
        own = polygon(each.outline)
        return (
            wreckage.intersects(own) and wreckage.intersection(own).area > _DEBRIS_SHARE * own.area
        )

    return [each for each in detections if each.label == LABEL or not (targets and is_debris(each))]
