"""From the navigation that a logger stored with each ping to the track of the transducers."""

from typing import NamedTuple

import numpy as np

from sonar_core import geodesy
from sonar_core.errors import InputError
from sonar_core.sidescan import smoothing

_ATTITUDE_SMOOTHING_S = 0.3
_LAYBACK_ERROR, _CABLE_ERROR, _DOUBTFUL_CABLE_ERROR = 0.05, 0.1, 0.5
"""Standard deviations, as shares of the layback. A cable sags, and a current sets it aside."""


class Navigation(NamedTuple):
    """As recorded: NaN where unknown, degrees, heading clockwise, pitch nose up."""

    time_s: float
    x: float
    y: float
    heading_deg: float = np.nan
    pitch_deg: float = 0.0
    roll_deg: float = 0.0
    depth_m: float = 0.0
    altitude_m: float = np.nan
    speed_m_s: float = 0.0
    ship_x: float = np.nan
    """Of the towing ship, as is `ship_y`. It may be `x` again."""
    ship_y: float = np.nan
    layback_m: float = 0.0
    cable_m: float = 0.0
    antenna_ahead_m: float = 0.0
    """From the tow point to the ship's antenna, as is `antenna_port_m`."""
    antenna_port_m: float = 0.0
    ahead_m: float = 0.0
    """From the sensor's position to the transducers, as is `port_m`."""
    port_m: float = 0.0


class Towing(NamedTuple):
    """What placing a towed sonar assumed."""

    sigma_m: float = 0.0
    note: str = ""


def placed_track(
    recorded: Navigation, crs: str | None, in_degrees: bool, latency_s: float
) -> tuple[np.ndarray, Towing]:
    """(pings, 7): the fields of Odometry. Each field of `recorded` is an array."""
    time_s = np.asarray(recorded.time_s)
    points, ship = np.c_[recorded.x, recorded.y], np.c_[recorded.ship_x, recorded.ship_y]
    if in_degrees and crs:
        points, ship = geodesy.reproject([points, ship], geodesy.WGS84, crs)
    with np.errstate(invalid="ignore"):
        from_ship_m = np.hypot(*(points - ship).T)
    layback_m, is_ship, towing = _layback(recorded, from_ship_m)

    points = smoothing.smooth_positions(time_s, points, latency_s)
    placed = points[np.isfinite(points[:, 0])]
    north = np.pi / 2
    if crs and len(placed):
        north = geodesy.north_yaw(crs, *placed[len(placed) // 2])
    course = smoothing.course(time_s, points)
    yaw = north - smoothing.smooth_heading(time_s, np.array(recorded.heading_deg))
    yaw = np.where(np.isnan(yaw), course, yaw)

    antenna = recorded.antenna_ahead_m + 1j * recorded.antenna_port_m if is_ship else 0j
    offset = (recorded.ahead_m + 1j * recorded.port_m - antenna) * np.exp(1j * yaw)
    offset -= layback_m * np.exp(1j * course)
    x, y = points[:, 0] + offset.real, points[:, 1] + offset.imag
    return np.c_[time_s, x, y, yaw, _depth_and_attitude(recorded)], towing


def straight_run(recorded: Navigation, at: int, run_m: float) -> np.ndarray:
    """A track along +x at the recorded speed, with ping `at` at `run_m`."""
    if not np.any(recorded.speed_m_s):
        raise InputError("has neither positions nor speed, so its pings cannot be placed")
    x = np.cumsum(np.nan_to_num(recorded.speed_m_s) * np.gradient(recorded.time_s))
    straight = np.zeros((len(x), 2))
    return np.c_[recorded.time_s, x - x[at] + run_m, straight, _depth_and_attitude(recorded)]


def _layback(recorded: Navigation, from_ship_m: np.ndarray) -> tuple[np.ndarray, bool, Towing]:
    """How far astern of the recorded position the sonar is, and whether that is the ship's."""
    depth_m, cable_m, logged_m = np.nan_to_num(
        [recorded.depth_m, recorded.cable_m, recorded.layback_m], posinf=0, neginf=0
    )
    from_cable_m = np.sqrt(np.maximum(cable_m**2 - depth_m**2, 0))
    layback_m = logged_m if logged_m.any() else from_cable_m
    known = layback_m != 0
    typical_m = float(np.median(np.abs(layback_m[known]))) if known.any() else 0.0
    has_ship = bool(np.isfinite(from_ship_m).any())
    apart_m = float(np.median(from_ship_m[np.isfinite(from_ship_m)])) if has_ship else 0.0
    if apart_m > typical_m / 2:  # The logger has worked out the sonar's own position.
        return np.zeros_like(layback_m), False, Towing()
    if not typical_m:
        return layback_m, has_ship, Towing()

    # A counter in whole metres, or one that drops out, would cut the seabed into steps.
    layback_m = smoothing.smooth_layback(np.asarray(recorded.time_s), layback_m)
    if logged_m.any():
        note = f"A recorded layback of {typical_m:.0f} m was applied."
        return layback_m, True, Towing(_LAYBACK_ERROR * typical_m, note)
    note = f"A layback of {typical_m:.0f} m was worked out from the cable out and the depth."
    error = _CABLE_ERROR if depth_m.any() else 2 * _CABLE_ERROR
    if not has_ship:
        note += " The file has only one position, which was taken for the ship's."
        error = _DOUBTFUL_CABLE_ERROR
    return layback_m, True, Towing(error * typical_m, note)


def _depth_and_attitude(recorded: Navigation) -> np.ndarray:
    columns = np.c_[-recorded.depth_m, np.radians(np.c_[recorded.roll_deg, -recorded.pitch_deg])]
    columns = np.nan_to_num(columns, posinf=0, neginf=0)
    return smoothing.smooth(np.asarray(recorded.time_s), columns, _ATTITUDE_SMOOTHING_S)
