"""The boulders and rock in one frame, each with the probability that it is real."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from sonar_core.detection import Region
from sonar_core.filters import resize
from sonar_core.frame import Frame
from sonar_core.inference import Model
from sonar_perception.geohazard.channels import network_input
from sonar_perception.geohazard.config import GeohazardConfig
from sonar_perception.geohazard.objects import Evidence, Maps, blobs, objects

SHIPPED = Path(__file__).parents[1] / "models" / "geohazard.onnx"
_MAX_ENLARGEMENT = 4
_FROM_MASKS = Evidence(log_odds=1)
_FROM_SIMULATION = Evidence(constant=-3.2, log_odds=1, is_outcrop=1.8)
"""Weights for a card that has none. A model with centres learned on scenes crowded with boulders,
which makes it bold."""


class Segmenter:
    def __init__(self, config: GeohazardConfig) -> None:
        self._config = config
        self.model = Model(Path(config.model or SHIPPED), "geohazard", config.threads)

    def scored(self, frame: Frame) -> Iterator[tuple[Region, float]]:
        """Each object that reaches `min_score`, in the frame's margins too."""
        config, card, maps = self._config, self.model.card, self.probabilities(frame)
        weights = card.score_weights or (_FROM_MASKS if maps.centres is None else _FROM_SIMULATION)
        cell_m = frame.grid.resolution_m
        for blob in blobs(maps, config.threshold or card.threshold):
            if Evidence.at_most(blob, maps.hazard, cell_m).probability(weights) < config.min_score:
                continue
            for region in objects(blob, maps, config.max_boulder_m / cell_m):
                score = Evidence.of(region, maps.hazard, cell_m).probability(weights)
                if score >= config.min_score:
                    yield region, score

    def probabilities(self, frame: Frame) -> Maps:
        """A frame outside the model's resolutions is resampled for it."""
        cell_m, card = frame.grid.resolution_m, self.model.card
        finest_m, coarsest_m = card.resolution_m
        wanted_m = max(min(cell_m, coarsest_m), finest_m, cell_m / _MAX_ENLARGEMENT)
        channels = network_input(frame.resampled(wanted_m), card.channels)
        maps = Maps(*(resize(each, frame.grid.shape) for each in self.model.segment(channels)))
        np.multiply(maps.hazard, frame.valid, out=maps.hazard)
        return maps
