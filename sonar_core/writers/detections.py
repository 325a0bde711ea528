"""Detections as rows of detections.csv."""

import math
from typing import Any

from sonar_core import geodesy
from sonar_core.detection import Detection

NUMBERS = ("x", "y", "lat", "lon", "length_m", "width_m", "height_m", "score")
COLUMNS = ["source", *NUMBERS, "label", "crs"]
Row = dict[str, Any]
"""A row of detections.csv. None is blank."""


def rounded(value: float, digits: int) -> float | None:
    return round(float(value), digits) if math.isfinite(value) else None


def position(x: float, y: float, crs: str | None) -> Row:
    lon, lat = geodesy.reproject((x, y), crs, geodesy.WGS84) if crs else (math.nan, math.nan)
    return {"x": rounded(x, 3), "y": rounded(y, 3), "lat": rounded(lat, 8), "lon": rounded(lon, 8)}


def to_row(source: str, detection: Detection, crs: str | None) -> Row:
    return {
        "source": source,
        **position(detection.pose.x, detection.pose.y, crs),
        "length_m": rounded(detection.length_m, 3),
        "width_m": rounded(detection.width_m, 3),
        "height_m": rounded(detection.height_m, 2),
        "score": rounded(detection.score, 3),
        "label": detection.label,
        "crs": crs,
    }
