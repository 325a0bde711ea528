"""Short proofs that something has not changed."""

import hashlib
from pathlib import Path

_KEY_DIGITS = 24


def key_of(value: object) -> str:
    """A file name that stands for a value, by its `repr`."""
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:_KEY_DIGITS]


def digest_of(path: Path) -> str:
    """A file's SHA-256."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def stamp_of(path: Path) -> list[int]:
    """A file's size and time, which spare reading it again."""
    status = path.stat()
    return [status.st_size, status.st_mtime_ns]
