"""A folder that another program writes files into."""

from pathlib import Path

from sonar_core.errors import reading


class Inbox:
    """Files that are there already are of an earlier dive."""

    def __init__(self, folder: Path, suffix: str) -> None:
        self._folder = folder
        self._suffix = suffix
        self._given = self._last = self._stamps()

    def new_files(self) -> list[Path]:
        """Those that are new or changed, and have stopped changing since the last call."""
        stamps = self._stamps()
        ready = {
            path: stamp
            for path, stamp in stamps.items()
            if stamp == self._last.get(path) and stamp != self._given.get(path)
        }
        self._last = stamps
        self._given = self._given | ready
        return sorted(ready, key=ready.__getitem__)

    def _stamps(self) -> dict[Path, tuple[int, int]]:
        with reading(self._folder):
            paths = (each for each in self._folder.iterdir() if each.suffix.lower() == self._suffix)
            found = {each: each.stat() for each in paths if not each.name.startswith(".")}
        return {path: (each.st_mtime_ns, each.st_size) for path, each in found.items()}
