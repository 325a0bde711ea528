"""The probability that each cell of a frame is boulder or rock."""

from pathlib import Path

import numpy as np

from sonar_core.filters import resize
from sonar_core.frame import Frame
from sonar_core.inference import Model
from sonar_perception.geohazard.channels import network_input
from sonar_perception.geohazard.config import GeohazardConfig

SHIPPED = Path(__file__).parents[1] / "models" / "geohazard.onnx"
COARSE, _COARSE_M = SHIPPED.with_name("geohazard_coarse.onnx"), 0.09
"""From cells this large, weights that were not tuned to boulder fields find more real rock."""
_MAX_ENLARGEMENT = 4


class Segmenter:
    def __init__(self, config: GeohazardConfig) -> None:
        self.model = Model(Path(config.model or SHIPPED), "geohazard", config.threads)
        self._coarse = self.model if config.model else Model(COARSE, "geohazard", config.threads)
        card = self.model.card
        threshold = config.threshold or card.threshold
        self.thresholds = threshold, threshold * card.region_share
        """For any cell, and for the cells of an outcrop."""

    def probabilities(self, frame: Frame) -> list[np.ndarray]:
        """(rows, columns) maps: of a hazard, then of a boulder's centre if the model gives that.

        A frame outside the model's resolutions is resampled for it.
        """
        cell_m = frame.grid.resolution_m
        model = self._coarse if cell_m >= _COARSE_M else self.model
        card = model.card
        wanted_m = max(
            min(cell_m, card.resolution_m[1]), card.resolution_m[0], cell_m / _MAX_ENLARGEMENT
        )
        channels = network_input(frame.resampled(wanted_m), card.channels)
        maps = [resize(each, frame.grid.shape) for each in model.segment(channels)]
        return [np.multiply(each, frame.valid, out=each) for each in maps]
