"""The one error that users are meant to see."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class InputError(Exception):
    """A file, message or setting that cannot be used. The text names it and the cause."""


@contextmanager
def reading(path: Path, *failures: type[Exception]) -> Iterator[None]:
    """Report a library's `failures`, and the system's, as one line that names the file."""
    caught: tuple[type[Exception], ...] = (InputError, OSError, *failures)
    try:
        yield
    except caught as error:
        cause = getattr(error, "strerror", None) or " ".join(str(error).split())
        raise InputError(f"{path}: {cause.removeprefix(f'{path}: ')}") from error
