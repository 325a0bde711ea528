"""Settings for reading sonar and building frames."""

from dataclasses import dataclass
from typing import Any

from sonar_core.settings import Settings, setting

_MAX_LEVER_ARM_M = 200.0
"""Enough for a towed sonar."""
_MIN_MARGIN_M = 1.5
_MIN_MARGIN_CELLS = 24


def _lever_arm(direction: str) -> Any:
    description = f"Lever arm: the sonar {direction} the odometry's origin."
    return setting(0.0, description, low=-_MAX_LEVER_ARM_M, high=_MAX_LEVER_ARM_M)


@dataclass(frozen=True)
class FrameConfig(Settings):
    resolution: float = setting(
        0.0,
        "Metres a pixel: of a plain image, or of frames built from pings, where 0 follows the"
        " sample spacing down to 0.05.",
        low=0,
        high=10,
    )
    frame_length_m: float = setting(16.0, "Travel from one frame to the next.", low=2, high=200)
    sonar_x_m: float = _lever_arm("ahead of")
    sonar_y_m: float = _lever_arm("to port of")
    sonar_z_m: float = _lever_arm("above")
    sonar_yaw_deg: float = setting(0.0, "Mounting angle, anticlockwise.", low=-45, high=45)
    sonar_pitch_deg: float = setting(0.0, "Mounting angle, nose down.", low=-45, high=45)
    latency_s: float = setting(
        0.0, "How much later than the odometry's clock the pings are stamped.", low=-60, high=60
    )
    sound_speed: float = setting(
        0.0, "Metres a second, in place of the driver's value. 0 keeps that.", low=0, high=2000
    )
    sample_rate: float = setting(0.0, "Hertz, in place of the driver's value. 0 keeps that.", low=0)
    decibels: bool = setting(
        False, "The samples are in dB. Without this, their statistics say whether they are."
    )
    odom_ned: bool = setting(
        False, "Odometry is north-east-down. Implied by a frame_id that ends in _ned."
    )

    def margin_m(self, resolution_m: float) -> float:
        """Seabed repeated at each end of a frame, so that no boulder is only ever seen cut."""
        wanted_m = max(_MIN_MARGIN_M, _MIN_MARGIN_CELLS * resolution_m)
        return min(wanted_m, self.frame_length_m / 2)


@dataclass(frozen=True)
class RecordingConfig(Settings):
    start: float = setting(0.0, "Skip this many seconds of a recording.", low=0)
    end: float = setting(0.0, "Stop this many seconds into a recording. 0 reads it all.", low=0)
    crs: str = setting("", "CRS of positions in a file that names none, such as EPSG:32610.")
    frequency: str = setting(
        "high", "Which side-scan channels of an XTF or JSF to read: high, low, or their kHz."
    )
    port_topic: str = setting("", "A bag's port pings, when it has several choices.")
    starboard_topic: str = setting("", "A bag's starboard pings, when it has several choices.")
    odom_topic: str = setting("", "A bag's odometry, when it has several choices.")
    altitude_topic: str = setting("", "A bag's altitude, when it has several choices.")
    fix_topic: str = setting("", "A bag's satellite fixes, when it has several choices.")
