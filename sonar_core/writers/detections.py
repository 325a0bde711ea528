"""Detections as CSV and GeoJSON."""

import json
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from sonar_core import geodesy
from sonar_core.detection import Detection
from sonar_core.writers.files import atomic, write_csv

NUMBERS = ("x", "y", "lat", "lon", "length_m", "width_m", "height_m", "score")
COLUMNS = ["source", *NUMBERS, "label", "crs"]
Row = dict[str, Any]
"""A row of detections.csv. None is blank."""


def rounded(value: float, digits: int) -> float | None:
    return None if math.isnan(value) else round(float(value), digits)


def to_row(source: str, detection: Detection, crs: str | None) -> Row:
    place = detection.pose[:2]
    lon, lat = geodesy.reproject(place, crs, geodesy.WGS84) if crs else (math.nan, math.nan)
    values = [
        source,
        *(rounded(each, 3) for each in place),
        *(rounded(each, 8) for each in (lat, lon)),
        *(rounded(each, 3) for each in (detection.length_m, detection.width_m)),
        rounded(detection.height_m, 2),
        rounded(detection.score, 3),
        detection.label,
        crs,
    ]
    return dict(zip(COLUMNS, values, strict=True))


def write_rows(path: Path, columns: Sequence[str], rows: Sequence[Row]) -> None:
    write_csv(path, columns, ([row.get(name) for name in columns] for row in rows))


def write_geojson(path: Path, rows: Sequence[Row], outlines: Mapping[int, np.ndarray]) -> None:
    """Points, but polygons for the rows whose index has an outline, in metres.

    GeoJSON is always WGS84, so a detection without a CRS has properties but no geometry.
    """
    features = [
        {"type": "Feature", "geometry": _geometry(row, outlines.get(index)), "properties": row}
        for index, row in enumerate(rows)
    ]
    with atomic(path) as scratch:
        scratch.write_text(json.dumps({"type": "FeatureCollection", "features": features}))


def _geometry(row: Row, outline: np.ndarray | None) -> dict | None:
    if row["lat"] is None:
        return None
    if outline is None or len(outline) < 3:
        return {"type": "Point", "coordinates": [row["lon"], row["lat"]]}
    ring = geodesy.reproject(np.r_[outline, outline[:1]], row["crs"], geodesy.WGS84)
    return {"type": "Polygon", "coordinates": [ring.round(8).tolist()]}
