"""The lines of a survey, and the recording that each came from."""

import hashlib
import json
import logging
import math
import shutil
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from itertools import chain, count
from pathlib import Path
from typing import Any

from sonar_core.errors import InputError, reading
from sonar_core.readers.folder import SIDECAR_SUFFIXES, files_of
from sonar_core.writers.files import atomic
from sonar_core.writers.folder import STATE, inside
from sonar_perception.geohazard.line import Line
from sonar_perception.geohazard.line_file import read_line

FORMAT = 1
SCANS = "scans"
LINE = "line.npz"
IMAGERY = "imagery.bin"
WATERFALL = "waterfall.zip"
MASK = "mask.png"
"""The files of a scan."""
_BLOCKS = 128
_BLOCK_BYTES = 32_768
"""A fingerprint is of that many blocks of this size, spread over a file."""


@dataclass
class Entry:
    """One line."""

    name: str
    stem: str
    """For its own files."""
    recording: str
    scan: str
    """The folder, under SCANS, of what the model found."""
    path: str = ""
    window_s: Sequence[float] = (0, 0)
    """--start and --end."""
    settings: dict[str, Any] = field(default_factory=dict)
    date: str = ""
    replaces: dict[str, list[float]] = field(default_factory=dict)
    """What its recording was called while it had no fingerprint, and how far it has moved since."""

    @classmethod
    def made_today(
        cls, path: Path, stem: str, scan: str, window_s: Sequence[float], settings: dict[str, Any]
    ) -> "Entry":
        return cls(path.name, stem, fingerprint(path), scan, str(path), window_s, settings, today())

    def overlaps(self, other: "Entry") -> bool:
        starts, ends = zip(self.window_s, other.window_s, strict=True)
        return max(starts) < min(end or math.inf for end in ends)


class Store:
    def __init__(self, folder: Path) -> None:
        self._path = folder / STATE / "survey.json"
        self.scans = folder / STATE / SCANS
        self._folder = folder
        self.entries: list[Entry] = []
        self.settings: dict[str, Any] = {}
        """Those that are the whole survey's."""
        self.exists = self._path.exists()
        if self.exists:
            with reading(self._path, ValueError, KeyError, TypeError):
                index = json.loads(self._path.read_bytes())
                if index["format"] > FORMAT:
                    raise InputError("made by a newer sonar_auv; upgrade to use it")
                self.entries = [Entry(**each) for each in index["lines"]]
                self.settings = index["settings"]

    def save(self) -> None:
        lines = [asdict(each) for each in self.entries]
        with atomic(self._path) as scratch:
            index = {"format": FORMAT, "settings": self.settings, "lines": lines}
            scratch.write_text(json.dumps(index, indent=1))
        self.exists = True

    def file(self, entry: Entry, name: str) -> Path:
        return inside(self._folder, Path(STATE, SCANS, entry.scan, name))

    def line(self, entry: Entry, detections: bool = True) -> Line:
        with reading(path := self.file(entry, LINE)):
            line = read_line(path, detections)
        line.name, line.recording = entry.name, entry.recording
        return line

    def add(self, scanned: Sequence[Entry]) -> None:
        """Each replaces the lines that are the same stretch of its recording.

        They come with their fingerprint for `recording`, and with the names that they would like.
        """
        shared = Counter(each.name for each in scanned)
        self._tell_copies_apart(scanned)
        for entry in scanned:
            same = [each for each in self.entries if each.recording == entry.recording]
            old = [each for each in same if each.overlaps(entry)]
            old += [each for each in self.entries if each.recording in entry.replaces]
            others = [each for each in self.entries if each not in old]
            for each in same:
                entry.replaces |= each.replaces
            if old and old[0].path == entry.path:
                entry.name, entry.stem = old[0].name, old[0].stem
                if old[0].scan == entry.scan:
                    entry.date = old[0].date
            elif shared[entry.name] > 1:
                entry.name = "/".join(Path(entry.path).parts[-2:])
            self._warn_of_namesake(entry, others, is_new=not old)
            entry.name = _unique(entry.name, (each.name for each in others), "{} ({})")
            entry.stem = _unique(entry.stem, (each.stem for each in others), "{}-{}")
            others.insert(min(map(self.entries.index, old), default=len(others)), entry)
            self.entries = others

    def drop(self, name: str) -> None:
        if name not in (names := [each.name for each in self.entries]):
            raise InputError(f"the survey has no line {name!r}; it has {', '.join(names)}")
        del self.entries[names.index(name)]

    def remove_unused_scans(self) -> None:
        used = {Path(each.scan).parts[0] for each in self.entries}
        for path in self.scans.glob("*"):
            if path.name not in used:
                shutil.rmtree(path, ignore_errors=True)

    def _tell_copies_apart(self, scanned: Sequence[Entry]) -> None:
        """Copies of a file that are given together are separate lines, and stay so."""
        by_path = {each.path: each.recording for each in self.entries}
        known = [each for each in scanned if by_path.get(each.path, "").startswith(each.recording)]
        for entry in known:
            entry.recording = by_path[entry.path]
        taken = {each.recording for each in known}
        for entry in scanned:
            if entry in known:
                continue
            if entry.recording in taken:
                logging.getLogger(__name__).warning(
                    "%s: is a copy of another input, so its objects are seen twice", entry.path
                )
            entry.recording = _unique(entry.recording, taken, "{}-{}")
            taken.add(entry.recording)

    @staticmethod
    def _warn_of_namesake(entry: Entry, others: list[Entry], is_new: bool) -> None:
        namesakes = [e for e in others if e.name == entry.name and e.recording != entry.recording]
        if is_new and namesakes:
            logging.getLogger(__name__).warning(
                "%s: is not the %s that the survey has, so it is added as another line."
                " `sonar-auv deliver --drop` removes a line",
                entry.path,
                entry.name,
            )


def today() -> str:
    return datetime.now(UTC).date().isoformat()


def fingerprint(path: Path) -> str:
    """Of an input's echoes, and so the same under any name or sidecar. Large files are sampled."""
    files = files_of(path)
    digest = hashlib.sha256()
    if path.suffix.lower() in SIDECAR_SUFFIXES:
        files = files[1:2]  # Its image.
    for each in files:
        size = each.stat().st_size
        digest.update(str(size).encode())
        with each.open("rb") as file:
            for offset in range(0, size, max(_BLOCK_BYTES, size // _BLOCKS)):
                file.seek(offset)
                digest.update(file.read(_BLOCK_BYTES))
    return digest.hexdigest()[:20]


def _unique(name: str, taken: Iterable[str], pattern: str) -> str:
    lowered = {each.lower() for each in taken}
    numbered = chain([name], (pattern.format(name, number) for number in count(2)))
    return next(each for each in numbered if each.lower() not in lowered)
