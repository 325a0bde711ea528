"""Settings for circular SAS."""

from dataclasses import dataclass

from sonar_core.settings import Settings, setting


@dataclass(frozen=True)
class SaliencyConfig(Settings):
    model: str = setting(
        "", "A model from `train saliency`, or `classical`. Empty uses the shipped one."
    )
    threshold: float = setting(0.5, "Saliency from which a cell is a target.", low=0.01, high=0.99)
    threads: int = setting(1, "Threads for the network.", low=1, high=256)


@dataclass(frozen=True)
class AlignmentConfig(Settings):
    flow_model: str = setting(
        "", "A model from `train flow`, to start the warp that correlation refines."
    )
    flow_alone: bool = setting(False, "Take that model's warp as it is.")
