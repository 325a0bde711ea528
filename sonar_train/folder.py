"""A user's training folder: images/, and masks/ for those that are labelled."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sonar_core.errors import InputError
from sonar_core.readers.folder import IMAGE_SUFFIXES, inputs_in
from sonar_core.readers.image import read_image
from sonar_core.readers.source import NO_SEABED
from sonar_train.boxes import SUFFIXES, filled, has_boxes, read_boxes

_BOX_FOLDERS = ("labels", "annotations")
_CLASS_LISTS = ("classes", "labels", "predefined_classes")
"""Labelling tools save the names of the classes among the boxes."""
_MOST_CLASSES = 16
_TILE_OR_SIDE = re.compile(
    r"[_\- ]?((tile|patch|crop|sample|part)[_\- ]?\d+"
    r"|port|starboard|stbd|left|right)(?![a-z])|(?<=\d)[ab]$"
)


class Item(NamedTuple):
    path: Path
    mask: Path | None
    """A picture, or a file of boxes."""
    line: str
    """Items of one line are never split between training and testing."""


def read_folder(data: Path, group_by: str = "", takes_boxes: bool = False) -> list[Item]:
    if not (data / "images").is_dir():
        raise InputError(f"{data}: has no images/ folder")
    masks = dict(_labels(data / "masks", IMAGE_SUFFIXES))
    if takes_boxes:
        _add_boxes(data, masks)
    items, used = [], set()
    for path in inputs_in(data / "images"):
        name = path.relative_to(data / "images").with_suffix("")
        spellings = _key(name), _key(name) + "_mask", _key(Path(name.name))
        key = next((each for each in spellings if each in masks), "")
        items.append(Item(path, masks.get(key), _line(name, group_by)))
        used.add(key)
    if spare := sorted(masks.keys() - used):
        raise InputError(f"{masks[spare[0]]}: no image has this label's name")
    if not any(item.mask for item in items):
        wanted = "a mask, or labels/ YOLO or VOC boxes," if takes_boxes else "a mask"
        raise InputError(
            f"{data}: has no labelled image: masks/ needs {wanted} with an image's name"
        )
    return items


def read_mask(path: Path, shape: tuple[int, int]) -> np.ndarray:
    """(rows, columns) bool. Black or clear is seabed; in 0/1, 0/255, a palette or colour."""
    if has_boxes(path):
        return filled(read_boxes(path, shape) * np.tile(shape[::-1], 2), shape)
    pixels = read_image(path, palette_indices=True)
    if pixels.shape[:2] != shape:
        raise InputError(
            f"{path}: is {pixels.shape[1]} x {pixels.shape[0]},"
            f" but its image is {shape[1]} x {shape[0]}"
        )
    if pixels.ndim == 3:
        colour, alpha = pixels[..., :3].max(axis=2), pixels[..., 3]
        painted = alpha.min() == 0 and not colour[alpha > 0].any()  # Black on a clear layer.
        pixels = alpha if painted else colour * (alpha > 0)
    # JPEG and soft brushes leave faint values round an edge, where class numbers are few and exact.
    is_soft = len(np.unique(pixels)) > _MOST_CLASSES
    return pixels > (pixels.max() / 2 if is_soft else 0)


def shows_no_seabed(error: InputError) -> bool:
    return NO_SEABED in str(error)


def _labels(folder: Path, suffixes: Collection[str]) -> Iterator[tuple[str, Path]]:
    for path in sorted(folder.rglob("[!.]*")):
        if path.suffix.lower() in suffixes:
            yield _key(path.relative_to(folder).with_suffix("")), path


def _add_boxes(data: Path, labels: dict[str, Path]) -> None:
    """From their own folder, or beside their images. A mask says more, so it takes precedence."""
    images = dict(_labels(data / "images", IMAGE_SUFFIXES))
    found = [each for each in _labels(data / "images", SUFFIXES) if each[0] in images]
    for folder in (each for each in data.iterdir() if each.name.lower() in _BOX_FOLDERS):
        found += [each for each in _labels(folder, SUFFIXES) if each[1].stem not in _CLASS_LISTS]
    for key, path in found:
        if has_boxes(other := labels.get(key)):
            raise InputError(f"{path}: its image also has boxes in {other}: keep one of them")
        if f"{key}_mask" not in labels:
            labels.setdefault(key, path)


def _key(name: Path) -> str:
    return name.as_posix().lower()


def _line(name: Path, group_by: str) -> str:
    if not group_by:
        return name.parts[0] if len(name.parts) > 1 else _TILE_OR_SIDE.sub("", _key(name))
    try:
        match = re.search(group_by, name.as_posix())
    except re.error as error:
        raise InputError(f"group_by is not a regular expression: {error}") from None
    return match.group() if match else name.as_posix()
