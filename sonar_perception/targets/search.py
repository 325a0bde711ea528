"""Searches a line for targets at three scales, each as soon as enough of it has gone by."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import shapely
from scipy.special import expit

from sonar_core.detection import Detection, Sighting
from sonar_core.frame import Frame
from sonar_core.inference import Model
from sonar_perception.geohazard.outlines import Box, polygon
from sonar_perception.targets.candidates import Candidate, candidates, merged
from sonar_perception.targets.trail import Trail, View
from sonar_perception.targets.view import LARGEST_CELLS, network_input

SHIPPED = Path(__file__).parents[1] / "models" / "targets.onnx"
LABEL = "target"
CELLS_M = (0.18, 0.42, 1.0)
"""Together they show the network anything from 5 to 160 m long."""
_MAX_COARSENING = 2.0
"""A view has cells no finer than the frames'. From this much coarser, the next view serves."""
_CONTEXT_CELLS = LARGEST_CELLS * 0.55
_STEP_CELLS, _MAX_STEP_M = 400, 100.0
"""Longer steps repeat less context, but keep the vehicle waiting."""
_SLACK_CELLS = 8
"""Two views may each put a target's middle just on the other's side of their border."""
_MAX_GAP_M = 50.0
_DEBRIS_M, _DEBRIS_SHARE = 1.0, 0.5
_LIKELY = 0.5
"""A target that is more likely wrong than right must not hide real boulders."""


class TargetSearch:
    """A target is given once the coarsest view has passed it, which may be 270 m later."""

    def __init__(self, model: Path = SHIPPED, threshold: float = 0.0, threads: int = 1) -> None:
        """A `threshold` of 0 is the model's own."""
        self._model = Model(model, "targets", threads)
        self._threshold = threshold or self._model.card.threshold
        self._finest_m: float
        self._searched_m: dict[float, float]
        """The travel up to which each view has been searched, by the size of its cells."""
        self._start()

    def add(self, frame: Frame) -> list[Detection]:
        found = self.flush() if self._trail and self._trail.gap_m(frame) > _MAX_GAP_M else []
        self._trail.add(frame)
        self._finest_m = min(self._finest_m, frame.grid.resolution_m)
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
        self._waiting: dict[int, tuple[Candidate, float, Sighting]] = {}
        """With the travel at which each was abeam, by its `id`."""

    def _search(self, cell_m: float, to_m: float) -> None:
        from_m, self._searched_m[cell_m] = self._searched_m[cell_m], to_m
        if self._finest_m > _MAX_COARSENING * cell_m and cell_m != CELLS_M[-1]:
            return
        context_m, slack_m = _CONTEXT_CELLS * cell_m, _SLACK_CELLS * cell_m
        stretch = from_m - context_m, to_m + context_m
        for view in self._trail.views(cell_m, *stretch):
            if self._fits_a_finer_view(view, cell_m):
                continue
            for each in self._candidates(view):
                travel_m, sighting = self._trail.abeam(each.corners.mean(axis=0), *stretch)
                if not (travel_m < from_m - slack_m or travel_m > to_m + slack_m):
                    self._waiting[id(each)] = each, travel_m, sighting
        self._trail.forget(min(m - _CONTEXT_CELLS * cell for cell, m in self._searched_m.items()))

    def _fits_a_finer_view(self, view: View, cell_m: float) -> bool:
        """A coarser view then adds nothing, and its whole patch of seabed may pass for a wreck."""
        finer_m = [each for each in CELLS_M if self._finest_m / _MAX_COARSENING <= each < cell_m]
        longest_m = max(view.grid.shape) * view.grid.resolution_m
        return bool(finer_m) and longest_m < LARGEST_CELLS * finer_m[-1]

    def _candidates(self, view: View) -> Iterator[Candidate]:
        rows, columns = view.grid.shape
        padding = (
            (0, 0),
            (0, -rows % self._model.card.stride),
            (0, -columns % self._model.card.stride),
        )
        (outputs,) = self._model.run(
            np.pad(network_input(view.amplitude, view.valid), padding)[None]
        )
        limit = np.array(view.core.shape[::-1]) + _SLACK_CELLS
        for each in candidates(outputs, view.grid):
            cell = view.core.to_cells(each.corners.mean(axis=0))
            if (cell > -_SLACK_CELLS).all() and (cell < limit).all():
                yield each

    def _settled(self, searched_m: float) -> list[Detection]:
        """Those that no view still to come could find to be a part of something larger."""
        latest_m = searched_m - LARGEST_CELLS * CELLS_M[-1] / 2
        found = []
        for target, own in merged([each for each, _, _ in self._waiting.values()]):
            _, travel_m, sighting = self._waiting[id(own[0])]
            if travel_m < latest_m or searched_m == math.inf:
                found.append(self._detection(target, sighting))
                for each in own:
                    del self._waiting[id(each)]
        return [each for each in found if each.score >= self._threshold]

    def _detection(self, target: Candidate, sighting: Sighting) -> Detection:
        recipe, outline = self._model.card.recipe, target.outline
        score = float(
            expit(float(recipe["odds_scale"]) * target.odds + float(recipe["odds_shift"]))
        )
        pose, length_m, width_m = Box.around(outline)
        return Detection(LABEL, pose, length_m, width_m, score, outline, sighting=sighting)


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
