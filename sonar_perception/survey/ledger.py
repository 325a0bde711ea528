"""Every row that detections.csv has been given, so that an edit can be told from an old value."""

import hashlib
import json
import sqlite3
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from sonar_core.writers.detections import Row
from sonar_perception.survey.contact import Contact

_SCHEMA = """
CREATE TABLE IF NOT EXISTS written (revision TEXT PRIMARY KEY, row TEXT, contact TEXT);
CREATE TABLE IF NOT EXISTS facts (name TEXT PRIMARY KEY, value TEXT);
"""


class Written(NamedTuple):
    row: Row
    contact: Contact


class Ledger:
    """A spreadsheet may have been open since before a rerun, so no revision is forgotten."""

    def __init__(self, path: Path) -> None:
        self._database = sqlite3.connect(path)
        self._database.executescript(_SCHEMA)

    def close(self) -> None:
        self._database.close()

    def note(self, entries: Sequence[Written]) -> list[str]:
        """Gives their revisions."""
        texts = [json.dumps(each.row, sort_keys=True) for each in entries]
        revisions = [
            "r" + hashlib.sha256((text + each.contact.recording).encode()).hexdigest()[:12]
            for text, each in zip(texts, entries, strict=True)
        ]
        known = {each for (each,) in self._database.execute("SELECT revision FROM written")}
        new = (
            (revision, text, json.dumps(each.contact))
            for revision, text, each in zip(revisions, texts, entries, strict=True)
            if revision not in known
        )
        with self._database:
            self._database.executemany("INSERT INTO written VALUES (?, ?, ?)", new)
        return revisions

    def written(self, revision: str | None) -> Written | None:
        query = "SELECT row, contact FROM written WHERE revision = ?"
        if not (found := self._database.execute(query, [revision]).fetchone()):
            return None
        return Written(json.loads(found[0]), Contact.from_json(json.loads(found[1])))

    def fact(self, name: str, default: Any) -> Any:
        found = self._database.execute("SELECT value FROM facts WHERE name = ?", [name]).fetchone()
        return json.loads(found[0]) if found else default

    def set_facts(self, **facts: Any) -> None:
        texts = [(name, json.dumps(value)) for name, value in facts.items()]
        with self._database:
            self._database.executemany("INSERT OR REPLACE INTO facts VALUES (?, ?)", texts)
