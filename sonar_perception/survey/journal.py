"""reviews.jsonl: every decision that people have made, in order. It is only ever added to."""

import json
import os
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from sonar_core.errors import InputError
from sonar_core.writers.detections import Row
from sonar_core.writers.folder import STATE
from sonar_perception.survey.contact import Contact, Review

NAME = "reviews.jsonl"
FORMAT = 1
_LINE_START = b'{"format"'


class Change(NamedTuple):
    subject: Contact
    """As the person saw it."""
    values: Row


class Event(NamedTuple):
    time: str
    changes: list[Change]
    undoes: int | None
    """The number of an earlier event, which no longer counts."""


class Journal:
    """Any number of processes may read it and add to it. `refresh` takes in what others added."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / NAME
        self._lock = FileLock(folder / STATE / "reviews.lock")
        self.events: list[Event] = []
        self.reviews: dict[str, Review] = {}
        """By the id of their contact."""
        self._changes: dict[str, list[tuple[int, Change]]] = {}
        self._undone: set[int] = set()
        self._bytes_read = 0
        self.refresh()

    def refresh(self) -> None:
        if not self._path.exists():
            return
        with self._path.open("rb") as file:
            file.seek(self._bytes_read)
            for line in file:
                if not line.endswith(b"\n"):  # It is being written, or its writer was killed.
                    break
                self._take(self._parsed(line))
                self._bytes_read += len(line)

    def add(self, changes: Sequence[Change], undoes: int | None = None) -> int:
        """Gives the event's number, once it is on disk."""
        entry = {
            "format": FORMAT,
            "time": datetime.now(UTC).isoformat(timespec="seconds"),
            "changes": [{"id": s.id, "values": values, "subject": s} for s, values in changes],
            "undoes": undoes,
        }
        with self._lock:
            self.refresh()
            with self._path.open("ab") as file:
                self._drop_cut_off_line()
                file.write(json.dumps(entry).encode() + b"\n")
                file.flush()
                os.fsync(file.fileno())
            self.refresh()
            return len(self.events) - 1

    def touched_by(self, number: int) -> list[str]:
        """The ids of the contacts that an event changed."""
        _, changes, undoes = self.events[number]
        return [each.subject.id for each in changes] if undoes is None else self.touched_by(undoes)

    def _drop_cut_off_line(self) -> None:
        with self._path.open("r+b") as file:
            file.seek(self._bytes_read)
            if not _LINE_START.startswith(file.read(len(_LINE_START))):
                raise InputError(f"{self._path}: does not end in a review; move it")
            file.truncate(self._bytes_read)

    def _parsed(self, line: bytes) -> Event:
        try:
            entry = json.loads(line)
            if entry["format"] > FORMAT:
                raise InputError(f"{self._path}: made by a newer sonar_auv; upgrade to use it")
            changes = [
                Change(Contact.from_json(each["subject"]), dict(each["values"]))
                for each in entry["changes"]
            ]
            if entry["undoes"] is not None and not 0 <= entry["undoes"] < len(self.events):
                raise ValueError
            return Event(entry["time"], changes, entry["undoes"])
        except (ValueError, KeyError, TypeError):
            raise InputError(
                f"{self._path}: line {len(self.events) + 1} is damaged; restore it from a backup"
            ) from None

    def _take(self, event: Event) -> None:
        number = len(self.events)
        self.events.append(event)
        if event.undoes is not None:
            self._undone.add(event.undoes)
        for change in event.changes:
            self._changes.setdefault(change.subject.id, []).append((number, change))
        for contact_id in self.touched_by(number):
            self._replay(contact_id)

    def _replay(self, contact_id: str) -> None:
        changes = [each for number, each in self._changes[contact_id] if number not in self._undone]
        _, first = self._changes[contact_id][0]
        review = Review(first.subject)
        for change in changes:
            review.update(*change)
        if review.values:
            self.reviews[contact_id] = review
        else:
            self.reviews.pop(contact_id, None)
