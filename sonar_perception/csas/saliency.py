"""How much each cell of one pass looks like a man-made target."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from sonar_core.filters import resize
from sonar_core.frame import Frame
from sonar_core.inference import Model
from sonar_perception.csas import detectors, views
from sonar_perception.csas.channels import aspect, coverage, network_input
from sonar_perception.csas.config import SaliencyConfig

SHIPPED = Path(__file__).parents[1] / "models" / "saliency.onnx"
CLASSICAL = "classical"
_MIN_SIDE, _CLASSICAL_SIDE = 160, 256
_CLOSER, _CLOSER_DOUBT = 3, 2.0
"""A large pass is also looked at this much closer, where more things can pass for a target."""
_SECOND_LOOK = 0.75
"""The say of a candidate that is enlarged to fill a view."""
_MAX_ODDS = 8.0


class Evidence(NamedTuple):
    """What one pass brings to a scene."""

    planes: np.ndarray
    """(6, rows, columns), on cells as coarse as the network's. All of them add up over passes:
    weighted log odds, their weight, and the coverage, power and aspect of the echoes."""
    shape: tuple[int, int]
    """Of the pass itself."""


def shrunk(frame: Frame, side: int) -> Frame:
    """With at most `side` cells a side. A small crop is enlarged."""
    longest = max(frame.grid.shape)
    return frame.resampled(frame.grid.resolution_m * longest / min(max(longest, _MIN_SIDE), side))


class Saliency:
    def __init__(self, config: SaliencyConfig | None = None, output: int = 0) -> None:
        """`output` picks another of the network's channels, such as one branch alone."""
        self.config, self._output = config or SaliencyConfig(), output
        self.model, self._side = None, _CLASSICAL_SIDE
        if self.config.model != CLASSICAL:
            self.model = Model(Path(self.config.model or SHIPPED), "saliency", self.config.threads)
            self._side = int(self.model.card.recipe["side"])

    def evidence(self, frame: Frame) -> Evidence:
        close = shrunk(frame, _CLOSER * self._side)
        odds, trust = self.odds(close)
        heard = coverage(close) * close.valid
        power = heard * np.square(close.amplitude)
        planes = [odds * trust * heard, trust * heard, heard, power, *(aspect(close) * power)]
        return Evidence(np.array(planes, np.float32), frame.grid.shape)

    def odds(self, frame: Frame) -> tuple[np.ndarray, np.ndarray]:
        """(rows, columns) log odds of a target, and the network's own trust in them."""
        shape, model = frame.grid.shape, self.model
        if model is None:
            odds = logit(detectors.fused(frame)).clip(-_MAX_ODDS, _MAX_ODDS)
            return odds, np.ones_like(odds)
        channels, small = network_input(frame), shrunk(frame, self._side)
        view_side = int(model.card.recipe.get("crop", max(small.grid.shape)))
        viewer = views.Viewer(partial(self._network, model), view_side)
        wide = channels if small is frame else network_input(small)
        odds, trust = (resize(each, shape) for each in viewer.whole(wide))
        if max(shape) >= 2 * self._side and frame.layers.keys() & {"colour", "aspect"}:
            odds = np.maximum(odds, viewer.whole(channels)[0] - _CLOSER_DOUBT)
        if windows := views.candidates(odds, int(model.card.recipe.get("second_looks", 0))):
            (close, _), weight = viewer.through(channels, windows)
            odds += _SECOND_LOOK * np.minimum(8 * weight, 1) * (close - odds)
        return odds, np.exp(trust.clip(-4, 4))

    def _network(self, model: Model, crop: np.ndarray) -> np.ndarray:
        return model.segment(crop)[[self._output, 1]].clip(-_MAX_ODDS, _MAX_ODDS)
