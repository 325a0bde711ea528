"""Between metres in a CRS and latitude and longitude."""

from functools import lru_cache

import numpy as np
import pyproj
from numpy.typing import ArrayLike

from sonar_core.errors import InputError
from sonar_core.pose import Pose

WGS84 = "EPSG:4326"
_NO_TURN = 1e-5
_AXIS_DEG = 45
"""The azimuth of an oblique Mercator's line. Any will do that is well clear of 0 and 90."""
_UTM_SOUTH_DEG = -80
_UTM_NORTH_DEG = 84
_POLAR_ZONE = 61
_EPSG_NORTH = 32600
_EPSG_SOUTH = 32700
"""A zone's code is this plus its number."""


def known_crs(text: str) -> pyproj.CRS:
    try:
        return pyproj.CRS(text)
    except pyproj.exceptions.CRSError:
        raise InputError(f"{text!r} is not a known CRS; give one such as EPSG:32610") from None


def metric_crs(text: str) -> str:
    crs = known_crs(text)
    if not crs.is_projected or crs.axis_info[0].unit_name != "metre":
        raise InputError(f"the CRS {text} is not a projection in metres")
    return crs.to_string()


def utm_crs(lon: float, lat: float) -> str:
    """The UTM zone of a place, or the polar stereographic CRS beyond UTM's limits."""
    is_polar = not _UTM_SOUTH_DEG <= lat <= _UTM_NORTH_DEG
    zone = _POLAR_ZONE if is_polar else int((lon + 180) // 6) % 60 + 1
    return f"EPSG:{(_EPSG_NORTH if lat >= 0 else _EPSG_SOUTH) + zone}"


def anchored_crs(lon: float, lat: float, x: float, y: float, turn: float = 0.0) -> str:
    """The CRS of a frame in which (x, y) is the given place, and +y is `turn` west of north."""
    shift = f"+x_0={x:.3f} +y_0={y:.3f} +datum=WGS84"
    if abs(turn) < _NO_TURN:
        return f"+proj=aeqd +lat_0={lat:.9f} +lon_0={lon:.9f} {shift}"
    # Of the projections that a GeoTIFF can name, only the oblique Mercator has a turn of its own.
    axis = f"+alpha={_AXIS_DEG} +gamma={_AXIS_DEG + np.degrees(turn):.7f} +k=1"
    return f"+proj=omerc +lat_0={lat:.9f} +lonc={lon:.9f} {axis} {shift}"


@lru_cache(64)
def _transformer(source: str, target: str) -> pyproj.Transformer:
    return pyproj.Transformer.from_crs(source, target, always_xy=True)


def reproject(points: ArrayLike, source: str, target: str) -> np.ndarray:
    """(..., 2) points. In WGS84 they are (longitude, latitude)."""
    x, y = np.moveaxis(np.asarray(points, float), -1, 0)
    result = _transformer(source, target).transform(x.ravel().tolist(), y.ravel().tolist())
    return np.transpose(result).reshape(*x.shape, 2)


def relative_pose(source: str | None, target: str | None, near: Pose) -> Pose:
    """The frame of one CRS in that of another, good for some hundreds of metres round `near`."""
    if not source or not target or source == target:
        return Pose()
    here, east = reproject([near[:2], (near.x + 1, near.y)], source, target)
    return Pose(here[0], here[1], _direction(here, east)) @ Pose(-near.x, -near.y)


def north_yaw(crs: str, x: float, y: float) -> float:
    """The direction of true north on the grid: up to 3 degrees from +y in UTM, any near a pole."""
    lon, lat = reproject((x, y), crs, WGS84)
    south, here = reproject([(lon, lat - 1e-5), (lon, lat)], WGS84, crs)
    return _direction(south, here)


def _direction(start: np.ndarray, end: np.ndarray) -> float:
    x, y = end - start
    return float(np.arctan2(y, x))


def is_true_to_scale(crs: str, x: float, y: float) -> bool:
    """Whether a unit of the CRS is a metre on the seabed there, within 1%."""
    if not pyproj.CRS(crs).is_projected:
        return False
    (lon, lat), *steps = reproject([(x, y), (x + 1, y), (x, y + 1)], crs, WGS84)
    metres = [pyproj.Geod(ellps="WGS84").inv(lon, lat, *step)[2] for step in steps]
    return bool(np.allclose(metres, 1, atol=0.01))
