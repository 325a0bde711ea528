"""detections.csv: written from the survey, and read for what people have typed into it."""

import hashlib
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from sonar_core.errors import InputError, reading
from sonar_core.writers.detections import Row
from sonar_core.writers.files import atomic
from sonar_core.writers.folder import STATE
from sonar_perception.survey import edits, spreadsheet
from sonar_perception.survey.contact import ACCEPT, BOX, COLUMNS, PLACE, SCENE, Contact, Final
from sonar_perception.survey.journal import Change, Journal
from sonar_perception.survey.ledger import Ledger, Written
from sonar_perception.survey.spreadsheet import Dialect, Spreadsheet

NAME = "detections.csv"
_NEEDED = ("id", "x", "y", "length_m")


def read_sheet(path: Path, data: bytes) -> Spreadsheet:
    with reading(path):
        sheet = spreadsheet.parse(data, COLUMNS, _NEEDED)
        lines: dict[str | None, int] = {}
        for line, cells in sheet.rows:
            if cells["id"] and (first := lines.setdefault(cells["id"], line)) != line:
                raise InputError(
                    f"line {line} has the id of line {first}; leave it blank to add an object"
                )
        return sheet


@contextmanager
def at_line(path: Path, line: int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: line {line}: {error}") from None


class Table:
    def __init__(self, folder: Path) -> None:
        self.path = folder / NAME
        self._ledger_path = folder / STATE / "ledger.sqlite"

    def take_edits(self, journal: Journal, new_contact: Callable[[Row], Contact]) -> bool:
        """Adds them to the journal, and says whether there were any."""
        with closing(Ledger(self._ledger_path)) as ledger:
            data = self._read()
            if not data or _digest(data) == ledger.fact("digest", ""):
                return False
            sheet = read_sheet(self.path, data)
            latest, taken = ledger.fact("latest", {}), ledger.fact("taken", {})
            changes = []
            for line, cells in sheet.rows:
                revision, written = _origin(cells, ledger, latest)
                with at_line(self.path, line):
                    if written:
                        subject, typed = _edit(cells, written)
                    else:
                        subject, typed = _addition(cells, new_contact)
                cells["id"] = subject.id
                revision = revision or subject.id
                # A sheet that stays open is saved again, with edits that may since be overruled.
                before = taken.get(revision, {})
                if new := {k: v for k, v in typed.items() if k not in before or v != before[k]}:
                    changes.append(Change(subject, new))
                    taken[revision] = before | new
            if changes:
                journal.add(changes)
            ledger.set_facts(
                digest=_digest(data),
                taken=taken,
                layout=[sheet.dialect, sheet.headings, [cells["id"] for _, cells in sheet.rows]],
            )
        return bool(changes)

    def write(self, finals: Sequence[Final]) -> list[Final] | None:
        """In the dialect, columns and order that it came in, which are those of the result.

        None if it has just been saved again: its edits must be taken first.
        """
        with closing(Ledger(self._ledger_path)) as ledger:
            dialect, headings, ids = ledger.fact("layout", [Dialect(), {}, []])
            order = {contact_id: index for index, contact_id in enumerate(ids)}
            finals = sorted(finals, key=lambda each: order.get(each.row["id"], len(order)))
            names = dict.fromkeys([*headings, *COLUMNS, *(k for each in finals for k in each.row)])
            revisions = ledger.note([Written(each.row, each.contact) for each in finals])
            rows = [each.row | {"revision": r} for each, r in zip(finals, revisions, strict=True)]
            data = spreadsheet.formatted(
                Dialect(*dialect), {name: headings.get(name, name) for name in names}, rows
            )
            if (now := self._read()) and _digest(now) != ledger.fact("digest", ""):
                return None
            if data != now:
                with atomic(self.path, scratch_in=self._ledger_path.parent) as scratch:
                    scratch.write_bytes(data)
            taken = ledger.fact("taken", {})
            current = set(revisions)
            ledger.set_facts(
                digest=_digest(data),
                latest=ledger.fact("latest", {}) | {row["id"]: row["revision"] for row in rows},
                taken={name: row for name, row in taken.items() if name not in current},
            )
        return finals

    def is_edited(self) -> bool:
        with closing(Ledger(self._ledger_path)) as ledger:
            return _digest(self._read()) != ledger.fact("digest", "")

    def assume_written(self, entries: Sequence[Written]) -> None:
        """For a table that came from elsewhere."""
        with closing(Ledger(self._ledger_path)) as ledger:
            ids = [each.row["id"] for each in entries]
            ledger.set_facts(latest=dict(zip(ids, ledger.note(entries), strict=True)))

    def _read(self) -> bytes:
        return self.path.read_bytes() if self.path.exists() else b""


def _origin(cells: edits.Cells, ledger: Ledger, latest: dict) -> tuple[str | None, Written | None]:
    """What a row was before it was edited. None for one that a person added."""
    for revision in (cells.get("revision"), latest.get(cells["id"])):
        if (written := ledger.written(revision)) and written.row["id"] == cells["id"]:
            return revision, written
    return None, None


def _edit(cells: edits.Cells, written: Written) -> Change:
    row, contact = written
    further = {*contact.row, *(BOX if contact.pixels else ())} - {*COLUMNS}  # The model's too.
    return Change(contact, edits.changes(edits.as_typed(cells, row, further), row))


def _addition(cells: edits.Cells, new_contact: Callable[[Row], Contact]) -> Change:
    typed = {
        name: value
        for name, value in edits.as_typed(cells, {}, (*BOX, SCENE)).items()
        if value is not None
    }
    if "length_m" not in typed:
        raise InputError("an added row needs a length_m")
    # From its position, so that saving the same sheet again does not add it again.
    position = ascii([typed.get(name) for name in ("x", "y", "lat", "lon")] + [cells.get("source")])
    contact_id = cells["id"] or f"A-{zlib.crc32(position.encode()):08X}"
    given = {"id": contact_id, "source": cells.get("source"), "crs": cells.get("crs")}
    contact = new_contact({"label": "boulder"} | typed | given)
    values = {name: typed[name] for name in typed if name not in ("x", "y", "lat", "lon")}
    place = [contact.row["x"], contact.row["y"]]
    return Change(contact, {"review": ACCEPT, PLACE: place} | values)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
