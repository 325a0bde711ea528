"""A track with its motion: what an error of calibration or odometry acts on.

Places and directions in the plane are complex here: x + iy.
"""

from typing import NamedTuple

import numpy as np

from sonar_core.frame import Track

NOMINAL_SPEED_M_S = 1.5
"""A waterfall has no clock, so its travel is timed at this speed."""
_LEAST_SIDESLIP = 0.002
"""As a share of the speed. The noise of a DVL alone is more than this."""


class Sounding(NamedTuple):
    """How much the seabed rose over some travel, by depth and altitude."""

    travel: complex
    """By odometry, in the vehicle's axes."""
    duration_s: float
    rise_m: float


class Trail(NamedTuple):
    """(entries,) arrays."""

    elapsed_s: np.ndarray
    place: np.ndarray
    heading: np.ndarray
    """Of length 1."""
    velocity: np.ndarray
    turn_rate: np.ndarray
    nadir: np.ndarray
    altitude_m: np.ndarray
    """0 if unknown."""

    @classmethod
    def from_track(cls, track: Track) -> "Trail":
        place, heading = track.x + 1j * track.y, np.exp(1j * track.yaw)
        steps_s = duration_s(np.maximum(np.diff(track.time_s), 0), np.abs(np.diff(place)))
        elapsed_s = np.r_[0, np.cumsum(steps_s)]
        entries = np.arange(len(place))
        before, after = np.maximum(entries - 1, 0), np.minimum(entries + 1, entries[-1])
        span_s = np.maximum(elapsed_s[after] - elapsed_s[before], 1e-3)
        nadir = track.nadir_x + 1j * track.nadir_y
        return cls(
            elapsed_s,
            place,
            heading,
            velocity=(place[after] - place[before]) / span_s,
            turn_rate=np.angle(heading[after] / heading[before]) / span_s,
            nadir=np.where(np.isfinite(nadir), nadir, place),
            altitude_m=np.nan_to_num(track.altitude_m),
        )

    def at(self, entries: slice | np.ndarray) -> "Trail":
        return Trail(*(each[entries] for each in self))

    def extended(self, by_s: float) -> "Trail":
        """With an entry before its first and one after its last, going straight on."""
        longer = self.at(np.r_[0, np.arange(len(self.place)), -1])
        longer.elapsed_s[[0, -1]] += -by_s, by_s
        longer.place[[0, -1]] += self.velocity[[0, -1]] * (-by_s, by_s)
        return longer

    def when(self, elapsed_s: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The place and the heading at each time."""
        heading = np.interp(elapsed_s, self.elapsed_s, self.heading)
        return np.interp(elapsed_s, self.elapsed_s, self.place), heading / np.abs(heading)

    @property
    def sees_current(self) -> bool:
        """Odometry from a propeller and a compass never moves sideways. Over the ground it does."""
        ahead = self.velocity / self.heading
        return bool(np.median(np.abs(ahead.imag) - _LEAST_SIDESLIP * np.abs(ahead.real)) > 0)


def duration_s(clock_s: np.ndarray | float, distance_m: np.ndarray | float) -> np.ndarray:
    """The time that some travel took: the clock's, unless that stood still."""
    return np.where(clock_s == 0, distance_m / NOMINAL_SPEED_M_S, clock_s)
