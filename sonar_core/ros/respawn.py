"""What a node that is killed leaves for the one that takes its place."""

import json
import os
import time
from pathlib import Path
from typing import Any

from sonar_core.errors import reading

MAX_AGE_S = 300.0
_NOTE_BYTES = 4096
"""One page, written in place: a kill cannot tear it, and a full disk cannot refuse it."""


class Respawn:
    """An old note, or one from another boot or with other settings, is of another dive."""

    def __init__(self, folder: Path, node_name: str, settings: object) -> None:
        domain = os.environ.get("ROS_DOMAIN_ID", "0")
        self._path = folder / f".{domain}{node_name.replace('/', '.')}.json"
        self._dive = Path("/proc/sys/kernel/random/boot_id").read_text() + repr(settings)

    def read(self) -> dict[str, Any] | None:
        try:
            dive, written_s, snapshot = json.loads(self._path.read_bytes())
        except (OSError, ValueError, TypeError):
            return None
        is_fresh = time.monotonic() - written_s < MAX_AGE_S
        return snapshot if dive == self._dive and is_fresh else None

    def write(self, snapshot: dict[str, Any]) -> None:
        note = json.dumps([self._dive, time.monotonic(), snapshot]).encode().ljust(_NOTE_BYTES)
        with reading(self._path):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._path.touch()
            with self._path.open("r+b", buffering=0) as file:
                file.write(note)
                file.truncate()

    def forget(self) -> None:
        self._path.unlink(missing_ok=True)
