"""Settings for localizing on a route and for following it."""

from dataclasses import dataclass

from sonar_core.settings import Settings, setting


@dataclass(frozen=True)
class LocalizerConfig(Settings):
    matcher: str = setting(
        "", "A model from `train matcher` that picks the places to search. Empty searches them all."
    )
    odometry_error: float = setting(
        0.015, "Odometry's error, as a share of the distance since the last fix.", low=1e-4, high=1
    )
    heading_error_deg_km: float = setting(
        8.0, "Odometry's heading drift, in degrees a kilometre.", low=0.01, high=360
    )
    mount_error: float = setting(
        1.0,
        "How wrong the sonar's lever arm, latency, yaw and sound speed may be. 1 is unmeasured:"
        " 0.5 m, 0.4 s, 1.5 degrees and 2%.",
        low=0.01,
        high=5,
    )
    lost_sigma_m: float = setting(
        8.0, "The state is `lost` once the position's standard deviation passes this.", low=0.1
    )


@dataclass(frozen=True)
class GuidanceConfig(Settings):
    min_turn_radius: float = setting(
        10.0, "Tightest turn of the path over the ground, in metres.", low=0.5, high=500
    )
    max_loop_m: float = setting(
        100.0, "Loops of the route up to this wide are left out of the path.", low=0
    )
    correction_m_s: float = setting(0.25, "How fast a fix may move the published pose.", low=0.01)
    correction_deg_s: float = setting(1.0, "How fast a fix may turn the published pose.", low=0.01)
    arrival_radius_m: float = setting(
        5.0, "It has arrived if the route's end is this near, with 95% confidence.", low=0.1
    )
    handover_sigma_m: float = setting(
        20.0, "Hand over once the position's standard deviation passes this.", low=0.1
    )
    handover_distance_m: float = setting(
        500.0, "Hand over after this much travel without a fix.", low=1
    )
