"""Settings for circular SAS."""

from dataclasses import dataclass

from sonar_core.settings import Settings, setting


@dataclass(frozen=True)
class SaliencyConfig(Settings):
    model: str = setting(
        "", "A model from `train saliency`, or `classical`. Empty uses the shipped one."
    )
    threshold: float = setting(
        0.0, "Probability from which a target is reported. 0 uses the model's own.", low=0, high=1
    )
    threads: int = setting(1, "Threads for the network.", low=1, high=256)


@dataclass(frozen=True)
class AlignmentConfig(Settings):
    flow_model: str = setting(
        "", "A model from `train flow`, to start the warp that correlation refines."
    )
    flow_alone: bool = setting(False, "Take that model's warp as it is.")
