"""Settings for finding boulders and rock, and for cataloguing them."""

from dataclasses import dataclass

from sonar_core.settings import Settings, setting


@dataclass(frozen=True)
class GeohazardConfig(Settings):
    model: str = setting("", "A model from `train geohazard`. Empty uses the shipped one.")
    threshold: float = setting(
        0.0, "Probability from which a cell is a hazard. 0 uses the model's own.", low=0, high=1
    )
    min_score: float = setting(
        0.5, "Boulders and rock that are less likely than this are left out.", low=0, high=1
    )
    max_boulder_m: float = setting(4.0, "Anything longer is rock, not a boulder.", low=0.1)
    target_threshold: float = setting(
        0.0, "Probability from which a wreck is reported. 0 uses the model's own.", low=0, high=1
    )
    no_targets: bool = setting(False, "Do not search for wrecks and other targets.")
    threads: int = setting(1, "Threads for the networks.", low=1, high=256)


@dataclass(frozen=True)
class CatalogueConfig(Settings):
    position_sigma_m: float = setting(
        2.0, "Standard deviation of one line's navigation, on each axis.", low=0.01, high=50
    )
