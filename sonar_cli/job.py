"""One input's work, and the receipt that lets a rerun skip it. Any process may do the work."""

import json
import logging
import shutil
import threading
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from sonar_core.digests import key_of, stamp_of
from sonar_core.errors import InputError

Show = Callable[[float], None]
_PACKAGES = ("sonar_core", "sonar_perception", "sonar_cli")
_RECEIPT = "receipt.json"


class Receipt(NamedTuple):
    sizes: dict[str, int]
    """Of the files that the work wrote."""
    warnings: list[str]
    error: str = ""


class Job(NamedTuple):
    name: str
    work: Callable[[Path, int, Show], None]
    """Takes `folder`, a count of cores and a progress bar."""
    folder: Path
    """For all that the work writes. Its name changes with anything that could change that."""

    @classmethod
    def of(cls, name: str, work: Any, files: Iterable[Path], parent: Path) -> "Job":
        """`work` is a functools.partial, with absolute paths. `files` are those that it reads."""
        stamps = [(each.absolute(), _stamp_if_there(each)) for each in files]
        identity = work.args, work.keywords, stamps, _installed()
        return cls(name, work, parent.absolute() / key_of(identity))

    def receipt(self) -> Receipt | None:
        """None unless its files are as it left them."""
        try:
            receipt = Receipt(*json.loads((self.folder / _RECEIPT).read_bytes()))
        except (OSError, ValueError, TypeError):
            return None
        return receipt if receipt.sizes == self._sizes() else None

    def has_succeeded(self) -> bool:
        receipt = self.receipt()
        return receipt is not None and not receipt.error

    def clear(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def run(self, cores: int = 1, show: Show = lambda share: None) -> None:
        import cv2
        from threadpoolctl import threadpool_limits

        from sonar_core.writers.files import atomic

        cv2.setNumThreads(cores)
        threadpool_limits(1)
        self.clear()
        self.folder.mkdir(parents=True)
        cause = ""
        with _Warnings(every_thread=cores > 1) as warnings:
            try:
                self.work(self.folder, cores, show)
            except Exception as error:  # Whatever is wrong with one input, the others go on.
                cause = str(error) if isinstance(error, InputError) else f"{self.name}: {error!r}"
        receipt = Receipt(self._sizes(), warnings, cause)
        with atomic(self.folder / _RECEIPT) as scratch:
            scratch.write_text(json.dumps(receipt))

    def _sizes(self) -> dict[str, int]:
        files = (each for each in self.folder.rglob("*") if each.is_file())
        return {
            each.relative_to(self.folder).as_posix(): each.stat().st_size
            for each in files
            if each.name != _RECEIPT
        }


class _Warnings(logging.Filter):
    """Keeps them for the receipt. A cluster's worker may run other jobs on its other threads."""

    def __init__(self, every_thread: bool) -> None:
        self._thread = None if every_thread else threading.get_ident()
        self._said: list[str] = []
        self._handler = logging.Handler()
        self._handler.addFilter(self)

    def filter(self, record: logging.LogRecord) -> bool:
        if self._thread in (None, record.thread):
            self._said.append(record.getMessage())
        return False

    def __enter__(self) -> list[str]:
        for logger in map(logging.getLogger, _PACKAGES):
            logger.addHandler(self._handler)
            logger.propagate = False
        return self._said

    def __exit__(self, *_: object) -> None:
        for logger in map(logging.getLogger, _PACKAGES):
            logger.removeHandler(self._handler)
            logger.propagate = not logger.handlers


@cache
def _installed() -> str:
    """The code and the shipped models, since an upgrade changes the results."""
    root = Path(__file__).parents[1]
    packages = (root / name for name in _PACKAGES)
    files = sorted(p for each in packages for p in each.rglob("*") if p.suffix in (".py", ".onnx"))
    return key_of([stamp_of(each) for each in files])


def _stamp_if_there(path: Path) -> list[int] | None:
    return stamp_of(path) if path.exists() else None
