"""Makes a survey of a folder from 0.3.0, or of a detections.csv that came by itself."""

import json
import math
import zlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from sonar_core import geodesy
from sonar_core.detection import Detection, Sighting
from sonar_core.errors import InputError
from sonar_core.pose import Pose
from sonar_core.writers.detections import NUMBERS, Row
from sonar_core.writers.folder import OutputFolder
from sonar_perception.geohazard import outlines
from sonar_perception.geohazard.config import CatalogueConfig
from sonar_perception.geohazard.line import Line
from sonar_perception.geohazard.line_file import write_line
from sonar_perception.geohazard.site import sites
from sonar_perception.survey import table
from sonar_perception.survey.anchors import SightingAnchor, same_objects
from sonar_perception.survey.contact import COLUMNS, REVIEW_COLUMNS, Contact, Sighted, packed
from sonar_perception.survey.edits import Cells
from sonar_perception.survey.identity import Identifier
from sonar_perception.survey.ledger import Written
from sonar_perception.survey.old_lines import old_lines, unknown_entry
from sonar_perception.survey.store import LINE, Entry, Store
from sonar_perception.survey.survey import Map, Survey


def upgrade(folder: OutputFolder, store: Store) -> None:
    """Everything typed in the table becomes a review. Does nothing to a survey."""
    path = folder.path / table.NAME
    if store.exists:
        return
    data = path.read_bytes() if path.exists() else b""
    rows = table.read_sheet(path, data).rows if data else []
    if rows and folder.job != "geohazards" and "revision" not in rows[0][1]:
        raise InputError(f"{folder.path}: holds the outputs of `geohazards`; choose another --out")
    found = _unedited_rows(folder.path / "detections.geojson")
    written = []
    for number, cells in rows:
        with table.at_line(path, number):
            if cells["id"] and cells.get("source"):
                written.append(found.get(cells["id"]) or _as_row(cells))
    entries = dict(old_lines(folder, store)) if folder.job == "geohazards" else {}
    entries |= _lines_of_rows(written, entries, store)
    placed = sites(list(entries), CatalogueConfig())
    contacts = _paired(written, Identifier(placed, entries).contacts({}, []), entries)
    survey = Survey(folder.path)
    survey.save([Map.of(each, []) for each in placed], contacts)
    survey.table.assume_written([Written(each.row, each) for each in contacts])
    survey.take_edits()
    if entries and data:
        (folder.state / "detections-before-upgrade.csv").write_bytes(data)
    store.entries = list(entries.values())
    if entries:
        store.save()
        folder.take()


def _unedited_rows(geojson: Path) -> dict[str, Row]:
    """As they were before anybody edited the table."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        rows = [each["properties"] for each in json.loads(geojson.read_bytes())["features"]]
        return {row["id"]: _as_row({k: _text(v) for k, v in row.items()}) for row in rows}
    return {}


def _text(value: object) -> str | None:
    return None if value is None else str(value)


def _as_row(cells: Cells) -> Row:
    row: Row = {name: cells.get(name) for name in COLUMNS if name not in REVIEW_COLUMNS}
    for name in (*NUMBERS, "sigma_m", "range_m", "ping", "sightings"):
        try:
            value = float((row[name] or "").replace(",", "."))
            row[name] = round(value) if name in ("ping", "sightings") else value
            row[name] = row[name] if math.isfinite(value) else None
        except (ValueError, OverflowError):
            row[name] = None
        if row[name] is None and name in ("x", "y", "length_m"):
            raise InputError(f"{name} is {cells[name]!r}, not a number")
    if row["crs"]:
        geodesy.metric_crs(row["crs"])  # It refuses any other.
    return row | {"label": row["label"] or "boulder"}


def _lines_of_rows(rows: Sequence[Row], known: dict[Line, Entry], store: Store) -> dict:
    """For the sources that nothing else is known of."""
    names = {each.name for each in known}
    lines = dict[str, Line]()
    for row in (each for each in rows if Path(each["source"]).name not in names):
        new = Line(row["source"], row["crs"], row["sigma_m"] is not None)
        line = lines.setdefault(row["source"], new)
        if row["sightings"]:
            line.detections.append(_detection(row))
    entries = {}
    for name, line in lines.items():
        entries[line] = unknown_entry(line, f"{zlib.crc32(name.encode()):08x}", store)
        write_line(store.file(entries[line], LINE), line)
    return entries


def _detection(row: Row) -> Detection:
    x, y, length_m = row["x"], row["y"], row["length_m"]
    width_m = row["width_m"] or length_m
    ping = -1 if row["ping"] is None else row["ping"]
    return Detection(
        row["label"],
        Pose(x, y),
        length_m,
        width_m,
        row["score"] or 0.0,
        outlines.fitted(np.zeros((0, 2)), x, y, length_m, width_m),
        row["height_m"] or math.nan,
        Sighting(math.nan, ping, row["side"] or "", row["range_m"] or math.nan),
    )


def _paired(rows: list[Row], found: list[Contact], entries: dict[Line, Entry]) -> list[Contact]:
    """Each row as a contact, with the sightings that it was made from if they are known."""
    by_id = {_old_id(seen): (each, seen) for each in found for seen in each.sightings}
    pairs = {row["id"]: by_id[key] for row in rows if (key := row["id"][2:]) in by_id}
    for name in {row["source"] for row in rows}:
        left = [row for row in rows if row["source"] == name and row["id"] not in pairs]
        own = [each for each in found if Path(each.row["source"]).name == Path(name).name]
        for i, j in same_objects(list(map(_place, left)), [_place(each.row) for each in own]):
            pairs[left[i]["id"]] = own[j], own[j].sightings[0]
    lines = {Path(line.name).name: line for line in reversed(entries)}
    contacts = []
    taken = set()
    for row in rows:
        if row["id"] not in pairs or not row["sightings"]:
            contacts.append(_unseen(row, lines[Path(row["source"]).name]))
            continue
        contact, best = pairs[row["id"]]
        # Sightings that 0.3.0 held apart stay so.
        sightings = (
            contact.sightings if row["sightings"] > 1 and contact.id not in taken else [best]
        )
        taken.add(contact.id)
        if not row["crs"] and len(sightings) == 1:  # There may be no GeoJSON to show the edits.
            row = contact.row | {"id": row["id"]}
        contacts.append(contact._replace(row=row, sightings=sightings))
    return contacts


def _place(row: Row) -> tuple[float, float, float]:
    return row["x"], row["y"], row["length_m"]


def _old_id(seen: Sighted) -> str:
    place = f"{seen.source} {seen.anchor.x:.2f} {seen.anchor.y:.2f}"
    return f"{zlib.crc32(place.encode()):08X}"


def _unseen(row: Row, line: Line) -> Contact:
    detection = _detection(row)
    own = detection.moved(geodesy.relative_pose(row["crs"], line.crs, detection.pose))
    outline = packed(detection.outline - detection.pose[:2])
    seen = Sighted(
        SightingAnchor.of(line, own), line.name, "", None, None, detection.score, outline
    )
    return Contact(row, outline, line.recording, None, [seen])
