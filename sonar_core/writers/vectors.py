"""Points, lines and polygons as GeoJSON and GeoPackage."""

import json
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely
from shapely.affinity import translate

from sonar_core import geodesy
from sonar_core.writers.detections import Row

_DEGREE_GRID = 1e-8
"""About a millimetre."""
_RESERVED_COLUMNS = ("fid", "geom")


class Feature(NamedTuple):
    row: Row
    shape: shapely.Geometry
    crs: str | None


class Layer(NamedTuple):
    geometry: str
    """Point, MultiLineString or MultiPolygon."""
    columns: Mapping[str, type]
    features: Sequence[Feature]


def in_degrees(shape: shapely.Geometry, crs: str) -> shapely.Geometry:
    """Valid, and cut at the antimeridian."""

    def unbroken(points: np.ndarray) -> np.ndarray:
        lon, lat = geodesy.reproject(points, crs, geodesy.WGS84).T
        return np.c_[lon - 360 * np.round((lon - lon[0]) / 360), lat]

    shape = shapely.transform(shape, unbroken)
    if shape.geom_type == "Point":
        return shapely.set_precision(shape, _DEGREE_GRID)
    dimensions = shapely.get_dimensions(shape)
    shape = shapely.make_valid(shape, method="structure", keep_collapsed=False)
    west, _, east, _ = shape.bounds
    if west < -180 or east > 180:
        world = shapely.box(-180, -90, 180, 90)
        cuts = [translate(shape, turn).intersection(world) for turn in (-360, 0, 360)]
        parts = shapely.get_parts(cuts)
        shape = shapely.union_all(parts[shapely.get_dimensions(parts) == dimensions])
    return shapely.orient_polygons(shapely.set_precision(shape, _DEGREE_GRID))


def write_geojson(path: Path, features: Sequence[Feature]) -> None:
    """GeoJSON is always WGS84, so a feature without a CRS has properties but no geometry."""
    entries = [
        {"type": "Feature", "geometry": _geojson(each), "properties": each.row} for each in features
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": entries}))


def write_geopackage(path: Path, layers: Mapping[str, Layer], crs: str | None, date: str) -> None:
    """`crs` is that of all the features, or WGS84. `date` is the day of its last change."""
    import pyogrio
    from pyogrio.raw import write

    pyogrio.set_gdal_config_options({"OGR_CURRENT_DATE": f"{date}T00:00:00.000Z"})
    for name, (geometry, columns, features) in layers.items():
        shapes = [_in_crs(each, crs) for each in features]
        values = [[each.row.get(column) for each in features] for column in columns]
        with warnings.catch_warnings(action="ignore"):  # That a local frame has no CRS.
            write(
                path,
                shapely.to_wkb(np.array(shapes, object)),
                [_array(own, kind) for own, kind in zip(values, columns.values(), strict=True)],
                _field_names(columns),
                [np.array([each is None for each in own], bool) for own in values],
                layer=name,
                driver="GPKG",
                geometry_type=geometry,
                promote_to_multi=geometry.startswith("Multi"),
                crs=crs,
                dataset_options={"VERSION": "1.2"},  # Older GIS programs warn of later ones.
            )


def _geojson(feature: Feature) -> dict | None:
    if feature.row["lat"] is None or not feature.crs:
        return None
    if feature.shape.geom_type == "Point":
        return {"type": "Point", "coordinates": [feature.row["lon"], feature.row["lat"]]}
    return shapely.geometry.mapping(in_degrees(feature.shape, feature.crs))


def _in_crs(feature: Feature, crs: str | None) -> shapely.Geometry | None:
    if feature.crs == crs:
        return feature.shape
    return in_degrees(feature.shape, feature.crs) if feature.crs else None


def _array(values: list, kind: type) -> np.ndarray:
    if kind is str:
        return np.array([each and str(each) for each in values], object)
    return np.array([each or 0 for each in values], kind)


def _field_names(columns: Mapping[str, type]) -> list[str]:
    """A GeoPackage's columns must differ by more than their case."""
    names = []
    taken = set(_RESERVED_COLUMNS)
    for name in columns:
        while name.lower() in taken:
            name += "_"
        names.append(name)
        taken.add(name.lower())
    return names
