"""The target network: candidates in one view of the seabed, and records of them."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from sonar_core.detection import Detection, Sighting
from sonar_core.frame import Frame
from sonar_core.grid import Grid
from sonar_core.inference import Model
from sonar_perception.geohazard.outlines import Box
from sonar_perception.targets.candidates import Candidate, candidates
from sonar_perception.targets.view import network_input

SHIPPED = Path(__file__).parents[1] / "models" / "targets.onnx"
TASK, LABEL = "saliency", "target"
CALIBRATION = ("odds_scale", "odds_shift")
CIRCULAR_CALIBRATION = ("circular_odds_scale", "circular_odds_shift")
"""Their names in a card's recipe."""
TILE_CELLS, MARGIN_CELLS = 768, 96
"""A larger view is cut into tiles. The margin holds half of the largest target."""
SLACK_CELLS = 8
"""Two views may each put a target's middle just on the other's side of their border."""


class View(NamedTuple):
    frame: Frame
    core: Grid
    """The part that it speaks for: a target counts if its middle is there."""


class Finder:
    def __init__(self, model: Model, is_circular: bool = False) -> None:
        """Circular passes have a calibration of their own."""
        self.model = model
        names = CIRCULAR_CALIBRATION if is_circular else CALIBRATION
        self._odds_scale, self._odds_shift = (float(model.card.recipe[each]) for each in names)

    def candidates(self, view: View) -> Iterator[Candidate]:
        (frame, core), stride = view, self.model.card.stride
        rows, columns = frame.grid.shape
        padding = (0, 0), (0, -rows % stride), (0, -columns % stride)
        (outputs,) = self.model.run(np.pad(network_input(frame), padding)[None])
        limit = np.array(core.shape[::-1]) + SLACK_CELLS
        for each in candidates(outputs, frame.grid):
            cell = core.to_cells(each.middle)
            if (cell > -SLACK_CELLS).all() and (cell < limit).all():
                yield each

    def score(self, target: Candidate) -> float:
        """The probability that it is right, by the calibration on the model's card."""
        return float(expit(self._odds_scale * target.odds + self._odds_shift))

    def where_rarer(self, target: Candidate, times: float) -> Candidate:
        """With its odds for seabed where targets are that much rarer than in training."""
        return target._replace(odds=target.odds - math.log(times) / self._odds_scale)

    def detection(self, target: Candidate, sighting: Sighting | None = None) -> Detection:
        outline = target.outline
        pose, length_m, width_m = Box.around(outline)
        score = self.score(target)
        return Detection(
            LABEL, pose, length_m, width_m, score, outline, sighting=sighting or Sighting()
        )
