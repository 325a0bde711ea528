"""Keeps detections.csv and the reviews in step while the page is open."""

import threading
from functools import cached_property
from pathlib import Path
from typing import Self

from sonar_core.errors import InputError
from sonar_perception.survey import journal, table
from sonar_perception.survey.survey import Survey

_PERIOD_S = 1.5
"""The files must stay the same for this long."""
_OPENING_S = 3.0
"""It waits this long at the start, since the page comes first."""


class Keeper:
    """It waits for a pause in the reviewing, since a large table takes a second to write."""

    def __init__(self, folder: Path, is_delivered: bool = True) -> None:
        self._folder = folder
        self._journal_stamp = self._stamps()[0] if is_delivered else 0
        """When the journal had last changed, as the table was last written."""
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run)
        self.problem = ""
        """Why the table could not be read or written, the last time."""

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join()

    def _run(self) -> None:
        self._stop.wait(_OPENING_S)
        done = None
        last = self._stamps()
        while not self._stop.wait(_PERIOD_S):
            now = self._stamps()
            has_paused = now == last
            if has_paused and now != done:
                try:
                    self._update()
                    self.problem = ""
                except (InputError, OSError) as error:
                    self.problem = str(error)
                done = now
            last = now

    def _update(self) -> None:
        journal_stamp, _ = self._stamps()
        is_behind = journal_stamp != self._journal_stamp
        if is_behind or table.Table(self._folder).is_edited():
            self._survey.write_table()
            self._journal_stamp = journal_stamp

    @cached_property
    def _survey(self) -> Survey:
        """Its own, so that the page's requests never wait for it."""
        return Survey(self._folder)

    def _stamps(self) -> list[int]:
        files = self._folder / journal.NAME, self._folder / table.NAME
        return [each.stat().st_mtime_ns if each.exists() else 0 for each in files]
