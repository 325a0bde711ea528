"""How much each cell of one pass looks like a man-made target."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from sonar_core.filters import resize
from sonar_core.frame import Frame
from sonar_core.inference import Model
from sonar_perception.csas import detectors
from sonar_perception.csas.channels import aspect, coverage, network_input
from sonar_perception.csas.config import SaliencyConfig

SHIPPED = Path(__file__).parents[1] / "models" / "saliency.onnx"
CLASSICAL = "classical"
_MIN_SIDE, _CLASSICAL_SIDE = 160, 256
_CLOSER, _CLOSER_DOUBT = 3, 2.0
"""A large pass is also looked at this much closer, where more things can pass for a target."""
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
        shape = frame.grid.shape
        if self.model is None:
            odds = logit(detectors.fused(frame)).clip(-_MAX_ODDS, _MAX_ODDS)
            return odds, np.ones_like(odds)
        outputs = self.model.segment(network_input(shrunk(frame, self._side)))
        odds, trust = resize(outputs[self._output], shape), resize(outputs[1], shape)
        if max(shape) >= 2 * self._side and frame.layers.keys() & {"colour", "aspect"}:
            closer = self.model.segment(network_input(frame))[self._output]
            odds = np.maximum(odds, closer - _CLOSER_DOUBT)
        return odds.clip(-_MAX_ODDS, _MAX_ODDS), np.exp(trust.clip(-4, 4))
