"""What the page may ask of a survey, and do to it."""

import secrets
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from sonar_core.errors import InputError
from sonar_core.writers.detections import Row
from sonar_perception.geohazard.outlines import Box
from sonar_perception.survey.contact import ACCEPT, OUTLINE, PLACE, REJECT, SIZES, Final, packed
from sonar_perception.survey.edits import checked
from sonar_perception.survey.journal import Change
from sonar_perception.survey.survey import Survey

_LISTED = ("id", "label", "x", "y", "length_m", "height_m", "score", "sightings", "source", "note")
_RING_POINTS = 48
"""An outline on the map is thinned to this."""
_MAX_POINTS = 2000
_MAX_TEXT = 10_000
_MAX_NUMBER = 1e300
"""JSON has integers that no float can hold."""


class OutdatedError(InputError):
    """The page shows contacts that a run has since replaced."""


class Desk:
    def __init__(self, folder: Path) -> None:
        self.survey = Survey(folder)

    def everything(self) -> dict[str, Any]:
        self.survey.refresh()
        return self._state(self.survey.finals(), ())

    def news(self, events_seen: int) -> dict[str, Any]:
        """The contacts that any tab, or the table, has changed."""
        self.survey.refresh()
        journal = self.survey.journal
        numbers = range(max(events_seen, 0), len(journal.events))
        ids = dict.fromkeys(each for number in numbers for each in journal.touched_by(number))
        finals = {each: self.survey.final(each) for each in ids}
        gone = [contact_id for contact_id, final in finals.items() if not final]
        return self._state(filter(None, finals.values()), gone)

    def final(self, contact_id: str) -> Final:
        if (final := self.survey.final(contact_id)) is None:
            raise OutdatedError(f"there is no contact {contact_id!r} now")
        return final

    def change(self, version: object, contact_id: str, values: Row) -> int:
        """Gives the number of the event, as do `add` and `undo`."""
        self._check(version)
        return self.survey.journal.add([Change(self.final(contact_id).contact, _checked(values))])

    def add(self, version: object, map_number: int, values: Row) -> int:
        self._check(version)
        values = {"review": ACCEPT, "label": "boulder"} | _checked(values)
        if PLACE not in values or not values.get("length_m"):
            raise InputError("an added object needs a place and a length")
        if not 0 <= map_number < len(self.survey.maps):
            raise InputError("there is no such map")
        x, y = values[PLACE]
        row = values | {"id": f"A-{secrets.token_hex(4).upper()}", "x": x, "y": y}
        contact = self.survey.new_contact(row, self.survey.maps[map_number])
        return self.survey.journal.add([Change(contact, values)])

    def undo(self, number: int) -> int:
        self.survey.refresh()
        events = self.survey.journal.events
        if not 0 <= number < len(events) or not events[number].changes:
            raise InputError("there is no such change to undo")
        return self.survey.journal.add([], undoes=number)

    def _check(self, version: object) -> None:
        self.survey.refresh()
        if version != self.survey.version:
            raise OutdatedError("a run has changed the contacts; look at this one again")

    def _state(self, finals: Iterable[Final], gone: Iterable[str]) -> dict[str, Any]:
        maps = self.survey.map_numbers()
        return {
            "version": self.survey.version,
            "events": len(self.survey.journal.events),
            "delivered": self.survey.is_delivered(),
            "columns": [*_LISTED, "verdict", "kind", "map", "ring"],
            "contacts": [_listed(each, maps.get(each.contact.recording)) for each in finals],
            "gone": list(gone),
        }


def _listed(final: Final, map_number: int | None) -> list:
    ring = None
    if final.kind != "boulder":
        points = final.ring()
        ring = points[:: 1 + len(points) // _RING_POINTS].round(2).tolist()
    return [*map(final.row.get, _LISTED), final.verdict, final.kind, map_number, ring]


def _checked(values: Row) -> Row:
    """As the values of a review. An outline brings its own place and size."""
    result: Row = {}
    for name, value in values.items():
        if name == "review" and value in (ACCEPT, REJECT, None):
            result[name] = value
        elif name in ("label", "note") and isinstance(value, str) and len(value) <= _MAX_TEXT:
            result[name] = value.encode(errors="replace").decode().strip() or None
        elif name in SIZES and (value is not None or name == "height_m"):
            result[name] = None if value is None else round(_number(name, value), 3)
        elif name == "place":
            result[PLACE] = _points([value], 1)[0].round(3).tolist()
        elif name == "outline":
            points = _points(value, 3)
            box = Box.around(points)
            result[PLACE] = [round(box.pose.x, 3), round(box.pose.y, 3)]
            result[OUTLINE] = packed(points - box.pose[:2])
            result |= _checked({"length_m": box.length_m, "width_m": box.width_m})
        else:
            raise InputError(f"{name} cannot be set to that")
    if not result:
        raise InputError("there is nothing to change")
    return result


def _points(value: object, least: int) -> np.ndarray:
    if not isinstance(value, list) or not least <= len(value) <= _MAX_POINTS:
        raise InputError(f"an outline needs from {least} to {_MAX_POINTS} points")
    if not all(isinstance(each, list) and len(each) == 2 for each in value):
        raise InputError("a point is x and y")
    return np.array([[_number("x", x), _number("y", y)] for x, y in value])


def _number(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or abs(value) > _MAX_NUMBER:
        raise InputError(f"{name} must be a number")
    return checked(name, float(value))
