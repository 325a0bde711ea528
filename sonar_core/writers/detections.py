"""Detections as CSV and GeoJSON."""

import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from sonar_core import geodesy
from sonar_core.detection import Detection
from sonar_core.writers.files import atomic, write_csv


class DetectionRow(NamedTuple):
    """A row of detections.csv. None is blank."""

    source: str
    x: float
    y: float
    lat: float | None
    lon: float | None
    length_m: float
    width_m: float
    height_m: float | None
    score: float
    label: str
    crs: str | None


def to_rows(source: str, detections: Sequence[Detection], crs: str | None) -> list[DetectionRow]:
    places = [(None, None)] * len(detections)
    if crs and detections:
        points = [each.pose[:2] for each in detections]
        places = geodesy.reproject(points, crs, geodesy.WGS84).round(8).tolist()
    return [
        DetectionRow(
            source,
            round(each.pose.x, 3),
            round(each.pose.y, 3),
            lat,
            lon,
            round(each.length_m, 3),
            round(each.width_m, 3),
            None if math.isnan(each.height_m) else round(each.height_m, 2),
            round(each.score, 3),
            each.label,
            crs,
        )
        for each, (lon, lat) in zip(detections, places, strict=True)
    ]


def write_detections_csv(path: Path, rows: Sequence[DetectionRow]) -> None:
    write_csv(path, DetectionRow._fields, rows)


def write_geojson(path: Path, rows: Sequence[DetectionRow]) -> None:
    """GeoJSON is always WGS84, so a detection without a CRS has properties but no geometry."""
    features = [
        {
            "type": "Feature",
            "geometry": row.crs and {"type": "Point", "coordinates": [row.lon, row.lat]},
            "properties": row._asdict(),
        }
        for row in rows
    ]
    with atomic(path) as scratch:
        scratch.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
