"""A survey that grows during a dive. Its one line is scanned and merged as those ashore are."""

import shutil
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from sonar_core.detection import Detection
from sonar_core.errors import reading
from sonar_core.frame import Frame
from sonar_core.writers.folder import OutputFolder
from sonar_perception.geohazard.catalogue import Record
from sonar_perception.geohazard.config import CatalogueConfig
from sonar_perception.geohazard.imagery import StoredFrame
from sonar_perception.geohazard.line import Line, LineBuilder
from sonar_perception.geohazard.line_file import write_line
from sonar_perception.geohazard.site import sites
from sonar_perception.survey.identity import Identifier
from sonar_perception.survey.store import IMAGERY, LINE, Entry, Store, today
from sonar_perception.survey.survey import Map, Survey

_RESERVE_BYTES = 10**9
"""No imagery is kept on a disk with less room than this, since the route home needs it more."""


class LiveSurvey:
    """It goes on from whatever `folder` holds. Nothing is lost from memory if the disk fails."""

    def __init__(self, folder: Path, settings: dict[str, Any]) -> None:
        """`settings` are for the report."""
        self.folder = folder
        self._held = ExitStack()
        self._store = Store(folder)
        self._survey = Survey(folder)
        self._maps = self._survey.maps
        self._contacts = list(self._survey.contacts.values())
        name = folder.name
        self._entry = Entry(name, name, f"dive {name}", "dive", settings=settings, date=today())
        line = Line(name, None, positioned=True, recording=self._entry.recording)
        self._builder = LineBuilder(self._store.line(self._entry) if self._store.exists else line)
        self._is_open = False
        self.has_room = True

    def note_settings(self, settings: dict[str, Any]) -> None:
        self._entry.settings = settings

    def add(self, frame: Frame) -> None:
        self._builder.add(frame)

    def add_detections(self, found: list[Detection]) -> None:
        self._builder.line.detections += found

    def keep_imagery(self, frame: Frame) -> None:
        with reading(self.folder):
            self._open()
            self.has_room = shutil.disk_usage(self.folder).free > _RESERVE_BYTES
            if self.has_room:
                with self._store.file(self._entry, IMAGERY).open("ab") as file:
                    self._builder.line.frames.append(StoredFrame.write(frame, file))

    def merge(self, config: CatalogueConfig, crs: str | None) -> dict[str, Record]:
        """The contacts by id, the highest score first."""
        line = self._builder.finish()
        line.crs = crs or line.crs
        placed = sites([line], config)
        identifier = Identifier(placed, {line: self._entry})
        self._contacts = identifier.contacts(self._survey.journal.reviews, self._contacts)
        self._maps = [Map.of(each, []) for each in placed]
        self._store.settings = vars(config)
        ids = (each.id for each in self._contacts if each.id in identifier.records)
        return {name: identifier.records[name] for name in ids}

    def save(self) -> None:
        """As of the last merge."""
        with reading(self.folder):
            self._open()
            write_line(self._store.file(self._entry, LINE), self._builder.line)
            self._survey.save(self._maps, self._contacts)
            self._store.entries = [self._entry]
            self._store.save()

    def close(self) -> None:
        self._held.close()

    def _open(self) -> None:
        if not self._is_open:
            self._store.file(self._entry, LINE).parent.mkdir(parents=True, exist_ok=True)
            self._held.enter_context(OutputFolder(self.folder, "geohazards")).take()
            self._survey.forget_delivery()
            self._is_open = True
