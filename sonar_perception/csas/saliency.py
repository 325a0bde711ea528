"""The targets in one picture, by the shipped network, a user's, or the classical detectors."""

from pathlib import Path

from sonar_core.aperture import has_aperture
from sonar_core.filters import resize
from sonar_core.frame import Frame
from sonar_core.inference import Model
from sonar_perception.csas import detectors, maps
from sonar_perception.csas.config import SaliencyConfig
from sonar_perception.targets.finder import SHIPPED, TASK, Finder
from sonar_perception.targets.picture import Result, search_picture

CLASSICAL = "classical"
_CLASSICAL_THRESHOLD = 0.5


class Saliency:
    def __init__(self, config: SaliencyConfig | None = None) -> None:
        self.config = config = config or SaliencyConfig()
        self.model = None
        if config.model != CLASSICAL:
            self.model = Model(Path(config.model or SHIPPED), TASK, config.threads)

    @property
    def _threshold(self) -> float:
        own = self.model.card.threshold if self.model else _CLASSICAL_THRESHOLD
        return self.config.threshold or own

    def find(self, picture: Frame) -> Result:
        if self.model is None:
            coarse = detectors.fused(picture)
        elif self.model.card.channels == maps.CHANNELS:
            coarse = maps.network_map(self.model, picture)
        else:
            finder = Finder(self.model, has_aperture(picture))
            return search_picture(finder, picture, self._threshold)
        saliency = resize(coarse, picture.grid.shape) * picture.valid
        return Result(saliency, *maps.find_targets(saliency, picture.grid, self._threshold))
