"""What a person changed in a row of detections.csv."""

import math
import re
from collections.abc import Collection, Mapping

from sonar_core import geodesy
from sonar_core.errors import InputError
from sonar_core.writers.detections import Row
from sonar_perception.survey.contact import COLUMNS, LABELS, PLACE, SIZES

Cells = Mapping[str, str | None]
_ROUNDING = {"x": 0.0051, "y": 0.0051, "lat": 5.1e-7, "lon": 5.1e-7} | dict.fromkeys(SIZES, 0.0051)
"""A spreadsheet saves a number as it shows it, which may be with fewer digits."""
_THOUSANDS = re.compile(r"\s(?=\d{3})|,(?=[\d,]{3,}\.)|\.(?=[\d.]{3,},)")
"""A mark that cannot be the decimal one: a space, or one with the other mark after it."""
_MAX_MOVE_M = 1000.0
"""A contact that moves further has a mistyped position."""
_MAX_SIZE_M = 1e4
MAX_COORDINATE_M = 1e8
_READ_ONLY = {*COLUMNS} - {*_ROUNDING, "label", "review", "note"}


def as_typed(cells: Cells, written: Row, ignored: Collection[str]) -> Row:
    """The columns that are a person's to change. A reformatted number is as written."""
    row: Row = {k: text for k, text in cells.items() if k not in _READ_ONLY and k not in ignored}
    for name in row.keys() & _ROUNDING.keys():
        row[name] = _number(name, row[name], written.get(name))
    if (label := row.get("label")) and label.lower() in LABELS:
        row["label"] = label.lower()
    for name in ("x", "y", "length_m"):
        if row.get(name) is None and written.get(name) is not None:
            raise InputError(f"{name} is blank, not a number")
    return row


def changes(typed: Row, before: Row) -> Row:
    """As the values of a review."""
    changed = {name: value for name, value in typed.items() if value != before.get(name)}
    by_metres = [changed.pop(name) for name in ("x", "y") if name in changed]
    by_degrees = [changed.pop(name) for name in ("lon", "lat") if name in changed]
    if by_metres:
        changed[PLACE] = [typed["x"], typed["y"]]
    elif any(each is not None for each in by_degrees):
        changed[PLACE] = from_degrees(before | typed, before["crs"])
    if PLACE in changed:
        moved_m = math.dist(changed[PLACE], (before["x"], before["y"]))
        if moved_m > _MAX_MOVE_M:
            raise InputError(f"it has moved by {moved_m:.0f} m; check its position's digits")
    return changed


def from_degrees(row: Row, crs: str | None) -> list[float]:
    if not crs or row.get("lat") is None or row.get("lon") is None:
        raise InputError("a position needs x and y, or lat and lon in a survey that has a CRS")
    place = geodesy.reproject((row["lon"], row["lat"]), geodesy.WGS84, crs).round(3).tolist()
    if not all(map(math.isfinite, place)):
        raise InputError(f"lat {row['lat']} and lon {row['lon']} are not a place in {crs}")
    return place


def checked(name: str, value: float) -> float:
    limit = _MAX_SIZE_M if name in SIZES else MAX_COORDINATE_M
    lowest = {"length_m": 0.001, "width_m": 0.001, "height_m": 0.0}.get(name, -limit)
    if not lowest <= value <= limit:
        raise InputError(f"{name} is {value:g}, but must be from {lowest:g} to {limit:g}")
    return value


def _number(name: str, text: str | None, written: float | None) -> float | None:
    if text is None:
        return None
    if written is not None and _is_regrouped(text, written):
        return written
    try:
        value = float(_THOUSANDS.sub("", text).replace(",", "."))
    except ValueError:
        raise InputError(f"{name} is {text!r}, not a number") from None
    if written is not None and abs(value - written) <= _ROUNDING[name]:
        return written
    return checked(name, value)


def _is_regrouped(text: str, written: float) -> bool:
    """Where the decimal mark is a comma, Excel takes 500012.345 for 500.012.345."""
    digits = re.sub(r"\D", "", text)
    groups = re.findall(r"\d+", text)
    return len(groups) > 2 and digits.rstrip("0") == re.sub(r"\D", "", repr(written)).rstrip("0")
