"""The contacts that stand, and the tracks, as GeoJSON and as a GeoPackage."""

from collections.abc import Sequence
from pathlib import Path

import shapely

from sonar_core import geodesy
from sonar_core.writers import vectors
from sonar_core.writers.detections import NUMBERS
from sonar_core.writers.vectors import Feature, Layer
from sonar_perception.geohazard.outlines import polygon
from sonar_perception.survey import facts
from sonar_perception.survey.chart import Chart
from sonar_perception.survey.contact import BOX, COLUMNS, Final

_LAYERS = {
    "boulder": ("boulders", "Point"),
    "rock": ("rock", "MultiPolygon"),
    "target": ("targets", "MultiPolygon"),
}
_TYPES = dict.fromkeys((*NUMBERS, *BOX, "sigma_m", "range_m"), float) | {
    "ping": int,
    "sightings": int,
}
_TRACK_COLUMNS = {"source": str, "start": str, "end": str, "length_m": float}
_TOLERANCE_M = 0.01


def features(finals: Sequence[Final]) -> dict[str, list[Feature]]:
    """By kind."""
    columns = dict.fromkeys([*COLUMNS, *(name for each in finals for name in each.row)])
    del columns["revision"]
    found: dict[str, list[Feature]] = {kind: [] for kind in _LAYERS}
    for each in finals:
        row = columns | each.row
        shape = shapely.Point(row["x"], row["y"]) if each.kind == "boulder" else _polygon(each)
        found[each.kind].append(Feature(row, shape, row["crs"]))
    return found


def write_geojson(path: Path, found: dict[str, list[Feature]], order: Sequence[Final]) -> None:
    by_id = {each.row["id"]: each for own in found.values() for each in own}
    vectors.write_geojson(path, [by_id[each.row["id"]] for each in order])


def write_geopackage(path: Path, found: dict[str, list[Feature]], chart: Chart, date: str) -> None:
    """In the survey's CRS, or in WGS84 if it has several. Without one, in x and y."""
    systems = {site.crs for site in chart.sites if site.crs}
    crs = geodesy.WGS84 if len(systems) > 1 else next(iter(systems), None)
    rows = [each.row for own in found.values() for each in own]
    names = rows[0] if rows else [name for name in COLUMNS if name != "revision"]
    columns = {name: _TYPES.get(name, str) for name in names}
    layers = {name: Layer(shape, columns, found[kind]) for kind, (name, shape) in _LAYERS.items()}
    layers["tracks"] = Layer("MultiLineString", _TRACK_COLUMNS, _tracks(chart))
    vectors.write_geopackage(path, layers, crs, date)


def _polygon(final: Final) -> shapely.Geometry:
    return polygon(final.ring()).simplify(_TOLERANCE_M)


def _tracks(chart: Chart) -> list[Feature]:
    tracks = []
    for site in chart.sites:
        for line, parts in chart.tracks(site):
            shape = shapely.MultiLineString(parts).simplify(_TOLERANCE_M)
            start, end = facts.span([line]) or (None, None)
            row = {"source": line.name, "start": start, "end": end}
            tracks.append(Feature(row | {"length_m": round(shape.length, 1)}, shape, site.crs))
    return tracks
