"""How much each cell of one pass looks like a man-made target."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.special import logit

from sonar_core.filters import masked_blur, resize
from sonar_core.frame import Frame
from sonar_core.inference import Model
from sonar_perception.csas import detectors
from sonar_perception.csas.channels import network_input
from sonar_perception.csas.config import SaliencyConfig

SHIPPED = Path(__file__).parents[1] / "models" / "saliency.onnx"
CLASSICAL = "classical"
_MIN_SIDE = 160
_CLOSER, _CLOSER_DOUBT = 3, 2.0
"""A large pass is also looked at this much closer, where more things can pass for a target."""
_SURE, _BROAD_DOUBT = 0.0, 1.0
_MAX_ODDS = 8.0


def shrunk(frame: Frame, side: int) -> Frame:
    """With at most `side` cells a side. A small crop is enlarged."""
    longest = max(frame.grid.shape)
    return frame.resampled(frame.grid.resolution_m * longest / min(max(longest, _MIN_SIDE), side))


class Saliency:
    def __init__(self, config: SaliencyConfig | None = None, output: int = 0) -> None:
        """`output` picks another of the network's channels, such as one branch alone."""
        self.config, self._output, self._model = config or SaliencyConfig(), output, None
        if self.config.model != CLASSICAL:
            self._model = Model(Path(self.config.model or SHIPPED), "saliency", self.config.threads)

    def evidence(self, frame: Frame) -> np.ndarray:
        """(rows, columns, 2): weighted log odds of a target, and the weight."""
        odds, trust = self._odds(frame)
        coverage = frame.layers.get("coverage", np.ones((1, 1), np.float32))
        weight = (
            resize(trust * resize(coverage.astype("f4"), trust.shape), frame.grid.shape)
            * frame.valid
        )
        return np.dstack(
            [resize(odds.clip(-_MAX_ODDS, _MAX_ODDS), frame.grid.shape) * weight, weight]
        )

    def _odds(self, frame: Frame) -> tuple[np.ndarray, np.ndarray]:
        if self._model is None:
            odds = logit(detectors.fused(frame))
            return odds, np.ones_like(odds)
        side = int(self._model.card.recipe["side"])
        close = shrunk(frame, _CLOSER * side)
        outputs = self._model.segment(network_input(shrunk(close, side)))
        odds, trust = outputs[self._output], np.exp(outputs[1].clip(-4, 4))
        if max(close.grid.shape) >= 2 * side and "colour" in frame.layers:
            closer = self._model.segment(network_input(close))[self._output] - _CLOSER_DOUBT
            odds = np.maximum(resize(odds, closer.shape), closer)
        if odds.max() < _SURE and (broad_side := self._model.card.recipe.get("broad_side")):
            broad = self._model.segment(network_input(_flattened(close, int(broad_side))))
            odds = np.maximum(odds, resize(broad[self._output], odds.shape) - _BROAD_DOUBT)
        return odds, trust


def _flattened(frame: Frame, side: int) -> Frame:
    """Small, and without broad trends: these can hide a target that fills much of a picture."""
    small = frame.resampled(frame.grid.resolution_m * max(frame.grid.shape) / side)
    trend = masked_blur(np.log(small.amplitude + np.float32(0.03)), small.valid, side / 10)
    return replace(small, amplitude=small.amplitude * np.exp(-trend))
