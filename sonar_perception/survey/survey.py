"""A survey folder: what the model found and what people decided, kept apart and read together."""

import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from filelock import FileLock

from sonar_core import geodesy
from sonar_core.errors import InputError
from sonar_core.writers.detections import Row
from sonar_core.writers.files import atomic
from sonar_core.writers.folder import STATE
from sonar_perception.geohazard.site import Site
from sonar_perception.survey import edits
from sonar_perception.survey.anchors import Matrix
from sonar_perception.survey.contact import Contact, Final, added
from sonar_perception.survey.journal import Journal
from sonar_perception.survey.table import Table

_DELIVERED = "delivered"
_MAX_OUTSIDE_M = 1000.0


class Map(NamedTuple):
    """What is kept of a site between runs."""

    crs: str | None
    pixels: Matrix | None
    lines: dict[str, str]
    """Each one's name and recording."""
    low: Sequence[float]
    high: Sequence[float]
    """The corners of the seabed seen."""
    mosaics: list[str]
    """Files in the survey's folder."""

    @classmethod
    def of(cls, site: Site, mosaics: list[str]) -> "Map":
        points = [each.detection.pose[:2] for each in site.seen]
        for line in site.lines:
            for grid, *_, time_s in line.footprints:
                points += site.placing(line, grid.centre, time_s).apply(grid.corners()).tolist()
        low, high = (extreme(points or [(0, 0)], axis=0).tolist() for extreme in (np.min, np.max))
        lines = {line.name: line.recording for line in site.lines}
        return cls(site.crs, site.lines[0].pixels, lines, low, high, mosaics)

    def metres_outside(self, x: float, y: float) -> float:
        return math.dist((x, y), np.clip((x, y), self.low, self.high))


class Survey:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._path = folder / STATE / "contacts.json"
        self._delivered = folder / STATE / _DELIVERED
        self.journal = Journal(folder)
        self.table = Table(folder)
        self.lock = FileLock(folder / STATE / "table.lock")
        """For the contacts and the table, which a run and a review may both write."""
        self.maps: list[Map] = []
        self.contacts: dict[str, Contact] = {}
        self.version = 0
        """Changes when the contacts are made anew."""
        self.refresh()

    def refresh(self) -> None:
        self.journal.refresh()
        if self._path.exists() and (version := self._version()) != self.version:
            maps, contacts = json.loads(self._path.read_bytes())
            self.maps = [Map(*each) for each in maps]
            self.contacts = {each.id: each for each in map(Contact.from_json, contacts)}
            self.version = version

    def save(self, maps: list[Map], contacts: Sequence[Contact]) -> None:
        text = json.dumps([maps, contacts])
        if not self._path.exists() or text != self._path.read_text():
            with atomic(self._path) as scratch:
                scratch.write_text(text)
        self.maps = maps
        self.contacts = {each.id: each for each in contacts}
        self.version = self._version()

    def final(self, contact_id: str) -> Final | None:
        """None for what neither the model nor a person stands by."""
        contact, review = self.contacts.get(contact_id), self.journal.reviews.get(contact_id)
        if contact is None and review:  # Added since the last run, or reviewed in an older table.
            subject = review.subject
            contact = subject._replace(row=subject.row | {"sightings": 0}, sightings=[])
        if contact is None or not (contact.sightings or review):
            return None
        return Final.of(contact, review)

    def finals(self) -> list[Final]:
        ids = dict.fromkeys([*self.contacts, *self.journal.reviews])
        return list(filter(None, map(self.final, ids)))

    def take_edits(self) -> bool:
        """Whether detections.csv had any."""
        with self.lock:
            return self.table.take_edits(self.journal, self.new_contact)

    def write_table(self) -> list[Final]:
        """Gives the contacts in the table's order."""
        with self.lock:
            while True:
                self.refresh()
                self.take_edits()
                if (finals := self.table.write(self.finals())) is not None:
                    return finals

    def note_delivery(self) -> None:
        with atomic(self._delivered) as scratch:
            scratch.write_text(str(len(self.journal.events)))

    def forget_delivery(self) -> None:
        """Its lines are changing, so whatever was delivered is out of date."""
        self._delivered.unlink(missing_ok=True)

    def is_delivered(self) -> bool:
        """Whether the maps, GIS files and report have every review in them."""
        count = self._delivered.read_text() if self._delivered.exists() else ""
        return count == str(len(self.journal.events))

    def map_numbers(self) -> dict[str, int]:
        """The map that each recording is on."""
        return {each: n for n, own in enumerate(self.maps) for each in own.lines.values()}

    def new_contact(self, row: Row, on: Map | None = None) -> Contact:
        """For an object that a person adds."""
        on = on or self._map_for(row)
        if row.get("x") is None or row.get("y") is None:
            row = row | dict(zip("xy", edits.from_degrees(row, on.crs), strict=True))
        if (outside_m := on.metres_outside(row["x"], row["y"])) > _MAX_OUTSIDE_M:
            raise InputError(f"an added object lies {outside_m:.0f} m outside the survey")
        source = row["source"] if row.get("source") in on.lines else next(iter(on.lines))
        return added(row | {"source": source, "crs": on.crs}, on.lines[source], on.pixels)

    def _map_for(self, row: Row) -> Map:
        named = [each for each in self.maps if row.get("source") in each.lines]
        placed = [each for each in self.maps if each.crs]
        if not named and placed and row.get("lat") is not None and row.get("lon") is not None:
            named = [min(placed, key=lambda each: _degrees_from(each, row))]
        named = named or [each for each in placed if each.crs == row.get("crs")]
        if len(choices := named or self.maps) != 1:
            raise InputError("an added row needs the name of one of the survey's lines as source")
        return choices[0]

    def _version(self) -> int:
        return self._path.stat().st_mtime_ns // 1000


def was_delivered(folder: Path) -> bool:
    """Whether a run has ever finished in it."""
    return (folder / STATE / _DELIVERED).exists()


def _degrees_from(on: Map, row: Row) -> float:
    lon, lat = geodesy.reproject(on.low, str(on.crs), geodesy.WGS84)
    return abs((row["lon"] - lon + 180) % 360 - 180) + abs(row["lat"] - lat)
