"""Outputs appear whole or not at all."""

import base64
import csv
import math
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

_FORMULA = ("=", "+", "-", "@", "\t", "\r")
"""A spreadsheet runs a cell that starts with one of these."""
_PARTIAL = ".partial-"


@contextmanager
def atomic(path: Path, scratch_in: Path | None = None) -> Iterator[Path]:
    """A scratch path of the same name, moved to `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix=_PARTIAL, dir=scratch_in or path.parent))
    try:
        yield folder / path.name
        (folder / path.name).replace(path)
    finally:
        shutil.rmtree(folder)


def remove_partial(folder: Path) -> None:
    """What `atomic` left in a folder when its process was killed."""
    for left in folder.glob(f"{_PARTIAL}*"):
        shutil.rmtree(left, ignore_errors=True)


def write_png(path: Path, image: np.ndarray) -> None:
    """`image` is grey or RGB."""
    with atomic(path) as scratch:
        scratch.write_bytes(encode_image(image, ".png"))


def encode_image(image: np.ndarray, suffix: str) -> bytes:
    return cv2.imencode(suffix, image[..., ::-1] if image.ndim == 3 else image)[1].tobytes()


def jpeg_url(image: np.ndarray) -> str:
    """For a page that holds its own pictures."""
    return f"data:image/jpeg;base64,{base64.b64encode(encode_image(image, '.jpg')).decode()}"


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """NaN and None are blank, and a spreadsheet cannot take text for a formula."""
    with atomic(path) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(columns)
        writer.writerows([guarded(value) for value in row] for row in rows)


def typed_text(cell: str) -> str:
    """A cell's text without the guard that `guarded` gave it."""
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(_FORMULA) else cell


def guarded(value: object) -> object:
    """A cell that a spreadsheet cannot take for a formula. NaN is blank."""
    if isinstance(value, str) and value.startswith(_FORMULA):
        return f"'{value}"
    return None if isinstance(value, float) and math.isnan(value) else value
