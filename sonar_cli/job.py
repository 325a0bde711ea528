"""One input's work, and the receipt that lets a rerun skip it. Any process may do the work."""

import hashlib
import json
import logging
import threading
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from sonar_core.errors import InputError

Show = Callable[[float], None]
FINISHED = ".finished"
_PACKAGES = ("sonar_core", "sonar_perception", "sonar_cli")


class Receipt(NamedTuple):
    key: str
    outputs: dict[str, list[int] | None]
    warnings: list[str]
    error: str = ""


class Job(NamedTuple):
    name: str
    work: Callable[[Path, int, Show], list[Path]]
    """Takes `result`, a count of cores and a progress bar, and gives the files that it wrote."""
    result: Path
    """Where the work may leave what the final report needs."""
    key: str
    """Changes with anything that could change the outputs."""

    @classmethod
    def of(cls, name: str, work: Any, files: Iterable[Path], out: Path) -> "Job":
        """`work` is a functools.partial, with absolute paths. `files` are those that it reads."""
        files = [each.absolute() for each in files]
        identity = work.args, work.keywords, [(each, _stamp(each)) for each in files], _installed()
        result = out.absolute() / FINISHED / f"{_digest(work.args[0])}.result"
        return cls(name, work, result, _digest(identity))

    def receipt(self) -> Receipt | None:
        """That of this very job, if its outputs are still as it left them."""
        try:
            receipt = Receipt(*json.loads(self.result.with_suffix(".json").read_bytes()))
        except (OSError, ValueError, TypeError):
            return None
        intact = all(_stamp(Path(path)) == stamp for path, stamp in receipt.outputs.items())
        return receipt if receipt.key == self.key and intact else None

    def clear(self) -> None:
        self.result.with_suffix(".json").unlink(missing_ok=True)

    def run(self, cores: int = 1, show: Show = lambda share: None) -> None:
        import cv2
        from threadpoolctl import threadpool_limits

        from sonar_core.writers.files import atomic

        cv2.setNumThreads(cores)
        threadpool_limits(1)
        with _Warnings(every_thread=cores > 1) as warnings:
            try:
                written = self.work(self.result, cores, show)
                receipt = Receipt(self.key, {str(each): _stamp(each) for each in written}, warnings)
            except Exception as error:  # Whatever is wrong with one input, the others go on.
                cause = error if isinstance(error, InputError) else f"{self.name}: {error!r}"
                receipt = Receipt(self.key, {}, warnings, str(cause))
        with atomic(self.result.with_suffix(".json")) as scratch:
            scratch.write_text(json.dumps(receipt))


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
    return _digest([_stamp(each) for each in files])


def _stamp(path: Path) -> list[int] | None:
    return [(found := path.stat()).st_size, found.st_mtime_ns] if path.exists() else None


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:24]
