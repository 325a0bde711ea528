"""What a reviewer typed into detections.csv, carried over to the next run's rows."""

import csv
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from sonar_core.errors import InputError, reading
from sonar_core.writers.detections import NUMBERS, Row
from sonar_core.writers.files import typed_text
from sonar_perception.geohazard.association import associate
from sonar_perception.geohazard.catalogue import COLUMNS

_NUMBERS = (*NUMBERS, "sigma_m", "range_m")
_SAME_PLACE_M = 0.75
_NEW_LINES_SIGMA_M = 1.0


def read_rows(path: Path) -> list[Row]:
    """The rows of an earlier run, if there was one, as a spreadsheet may have saved them."""
    if not path.exists():
        return []
    with reading(path, csv.Error):
        try:
            lines = path.read_text(encoding="utf-8-sig").splitlines(keepends=True) or [""]
        except UnicodeDecodeError:
            raise InputError(
                "is not UTF-8, so its reviews cannot be kept; save it as CSV UTF-8"
            ) from None
        reader = csv.DictReader(
            lines, delimiter=max(",;\t", key=lines[0].count), skipinitialspace=True
        )
        reader.fieldnames = [_column(name) for name in reader.fieldnames or []]
        if missing := {"id", "source", "x", "y", "length_m"} - set(reader.fieldnames):
            raise InputError(
                f"has no {min(missing)} column, so its reviews cannot be kept; move it"
            )
        return [_parsed(row, reader.line_num) for row in reader if any(row.values())]


def carry_over(rows: Sequence[Row], earlier: Sequence[Row]) -> list[Row]:
    """The rows with their earlier ids, reviews and added columns.

    A row that somebody has written in is kept, with 0 sightings, even if nothing is found there.
    """
    old, matched = dict(enumerate(earlier)), {}
    by_id = {row["id"]: index for index, row in old.items()}
    for index, row in enumerate(rows):
        if by_id.get(row["id"]) in old:
            matched[index] = old.pop(by_id[row["id"]])
    for world in dict.fromkeys(map(_world, rows)):
        new = [i for i, row in enumerate(rows) if i not in matched and _world(row) == world]
        left = [i for i, row in old.items() if _world(row) == world]
        for i, j in _same_places([rows[i] for i in new], [old[j] for j in left]):
            matched[new[i]] = old.pop(left[j])
    kept = [
        row | _typed(matched[i]) | {"id": matched[i]["id"]} if i in matched else row
        for i, row in enumerate(rows)
    ]
    return kept + [
        dict.fromkeys(COLUMNS) | row | {"sightings": 0}
        for row in old.values()
        if any(_typed(row).values())
    ]


def _same_places(new: list[Row], old: list[Row]) -> list[tuple[int, int]]:
    if not new or not old:
        return []
    origin = new[0]
    a, b = (np.array([_place(row, origin) for row in rows]) for rows in (new, old))
    distances, nearest = KDTree(b[:, :2]).query(a[:, :2])
    mutual = KDTree(a[:, :2]).query(b[nearest, :2])[1] == np.arange(len(a))
    close = mutual & (distances < _SAME_PLACE_M + np.maximum(a[:, 2], b[nearest, 2]) / 4)
    # A further line moves every mean position a little, and all of them alike.
    pairs = dict(associate(a, b, _NEW_LINES_SIGMA_M))
    taken = set(pairs.values())
    return [
        *pairs.items(),
        *(
            (i, j)
            for i, j in enumerate(nearest.tolist())
            if close[i] and i not in pairs and j not in taken
        ),
    ]


def _place(row: Row, origin: Row) -> tuple[float, float, float]:
    """In metres, and by latitude and longitude where there are any, since the CRS may change."""
    if row.get("lat") is None:
        return row["x"], row["y"], row["length_m"]
    east = ((row["lon"] - origin["lon"] + 180) % 360 - 180) * np.cos(np.radians(origin["lat"]))
    return 111_200 * east, 111_200 * (row["lat"] - origin["lat"]), row["length_m"]


def _world(row: Row) -> str | None:
    return row["source"] if row.get("lat") is None else None


def _typed(row: Row) -> Row:
    return {name: value for name, value in row.items() if name == "review" or name not in COLUMNS}


def _column(name: str) -> str:
    return name.strip().lower() if name.strip().lower() in COLUMNS else name


def _parsed(cells: dict, line: int) -> Row:
    if any(extra := cells.pop(None, [])):
        raise InputError(f"line {line}: {','.join(extra)!r} is in a column without a name")
    row: Row = {name: typed_text(value or "") or None for name, value in cells.items()}
    for name in _NUMBERS:
        try:
            if row.get(name) is not None or name in ("x", "y", "length_m"):
                row[name] = float((row[name] or "").replace(",", "."))
        except ValueError:
            raise InputError(f"line {line}: {name} is {row[name]!r}, not a number") from None
    return row
