"""An output folder that knows which files are its own, and takes one run at a time."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, Self

from filelock import FileLock, Timeout

from sonar_core.digests import digest_of, key_of, stamp_of
from sonar_core.errors import InputError
from sonar_core.writers.files import atomic, remove_partial

STATE = ".sonar_auv"
"""The subfolder for everything that is not an output."""


class _Receipt(NamedTuple):
    name: str
    digests: list[str]
    """Of the file, and while it is being replaced, of the one before it."""
    stamp: list[int]
    made_from: str


class OutputFolder:
    """Holds the folder's lock within a `with` block. The lock ends with its process.

    A file is the folder's own only while it is exactly as it was written here. No other file is
    ever replaced or removed.
    """

    def __init__(self, path: Path, job: str) -> None:
        self.path = path
        self.job = job
        self.state = path / STATE
        self._lock = FileLock(self.state / "run.lock", timeout=0, thread_local=False)

    def __enter__(self) -> Self:
        if self.path.is_file():
            raise InputError(f"{self.path}: is a file, and --out must be a folder")
        self.state.mkdir(parents=True, exist_ok=True)
        try:
            self._lock.acquire()
        except Timeout:
            raise InputError(f"{self.path}: another run is writing to it; wait for that") from None
        try:
            self._refuse_another_job()
        except BaseException:
            self._lock.release()
            raise
        remove_partial(self.state)
        return self

    def __exit__(self, *_: object) -> None:
        self._lock.release()

    def check(self, names: Iterable[str]) -> None:
        """Refuses, before any work, the names that somebody else's files have."""
        for name in names:
            path = inside(self.path, name)
            if (path.exists() or path.is_symlink()) and not self._is_own(name):
                cause = "has changed since it was" if self._receipt(name) else "was not"
                raise InputError(
                    f"{path}: {cause} written by `{self.job}`, and is never overwritten;"
                    " move it, or choose another --out"
                )

    @contextmanager
    def writing(self, name: str, made_from: str = "") -> Iterator[Path]:
        """A scratch path, which becomes the output `name` if the block succeeds."""
        self.check([name])
        with atomic(self.path / name, scratch_in=self.state) as scratch:
            yield scratch
            self.check([name])
            self.take()
            receipt = self._receipt(name)
            earlier = receipt.digests if receipt else []
            digest, stamp = digest_of(scratch), stamp_of(scratch)
            self._note(_Receipt(name, [digest, *earlier], stamp, ""))
        self._note(_Receipt(name, [digest], stamp, made_from))

    def is_current(self, name: str, made_from: str) -> bool:
        """Whether the output is there, as `writing` left it with the same `made_from`."""
        receipt = self._receipt(name)
        return receipt is not None and receipt.made_from == made_from and self._is_own(name)

    def take(self) -> None:
        """From now on, other jobs are refused. Writing a file does this."""
        if not job_of(self.path):
            with atomic(self.state / "job") as scratch:
                scratch.write_text(self.job)

    def adopt(self, name: str) -> None:
        """Takes an existing file for its own."""
        path = self.path / name
        self._note(_Receipt(name, [digest_of(path)], stamp_of(path), ""))

    def keep_only(self, names: Iterable[str]) -> None:
        """Removes its other outputs, so that none is out of date."""
        wanted = set(map(self._receipt_path, names))
        for path in set((self.state / "files").glob("*.json")) - wanted:
            name = _Receipt(*json.loads(path.read_bytes())).name
            if self._is_own(name):
                inside(self.path, name).unlink()
            path.unlink()

    def _refuse_another_job(self) -> None:
        if (job := job_of(self.path)) and job != self.job:
            raise InputError(f"{self.path}: holds the outputs of `{job}`; choose another --out")

    def _is_own(self, name: str) -> bool:
        path = self.path / name
        receipt = self._receipt(name)
        if receipt is None or not path.is_file():
            return False
        return stamp_of(path) == receipt.stamp or digest_of(path) in receipt.digests

    def _receipt_path(self, name: str) -> Path:
        return self.state / "files" / f"{key_of(name)}.json"

    def _receipt(self, name: str) -> _Receipt | None:
        path = self._receipt_path(name)
        return _Receipt(*json.loads(path.read_bytes())) if path.exists() else None

    def _note(self, receipt: _Receipt) -> None:
        with atomic(self._receipt_path(receipt.name)) as scratch:
            scratch.write_text(json.dumps(receipt))


def inside(folder: Path, name: Path | str) -> Path:
    """A file of a folder, which neither `..` nor a link may take out of it."""
    if not (folder / name).resolve().is_relative_to(folder.resolve()):
        raise InputError(f"{folder / name}: leads out of {folder}")
    return folder / name


def job_of(folder: Path) -> str:
    """The command whose outputs a folder holds. Empty if it holds none."""
    path = folder / STATE / "job"
    return path.read_text() if path.is_file() else ""
