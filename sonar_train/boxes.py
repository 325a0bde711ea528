"""Boxes round a picture's targets, as labelling tools save them: YOLO text, or Pascal VOC XML."""

from pathlib import Path
from xml.etree import ElementTree

import charset_normalizer
import cv2
import numpy as np

from sonar_core.errors import InputError, reading

SUFFIXES = (".txt", ".xml")
_VOC_SIDES = ("xmin", "ymin", "xmax", "ymax")
_BOX_NUMBERS, _LEAST_POLYGON_NUMBERS = 4, 6
_OVERHANG = 0.05
"""Tools let a box reach this share of the picture beyond its edge."""


def has_boxes(label: Path | None) -> bool:
    return label is not None and label.suffix.lower() in SUFFIXES


def read_boxes(path: Path, shape: tuple[int, ...] | None = None) -> np.ndarray:
    """(boxes, 4): left, top, right and bottom, as shares of the picture. Every class is a target.

    `shape` is the picture's rows and columns, against which a file that gives its size is checked.
    """
    with reading(path, ValueError, LookupError, ElementTree.ParseError):
        rows = _voc(path, shape) if path.suffix.lower() == ".xml" else _yolo(path)
        boxes = np.array(rows, float).reshape(-1, 4)
        if not (np.abs(boxes - 0.5) <= 0.5 + _OVERHANG).all():
            raise InputError("a box lies outside its picture. YOLO's numbers run from 0 to 1")
        boxes = boxes.clip(0, 1)
        if not (boxes[:, 2:] > boxes[:, :2]).all():
            raise InputError("a box has no width or no height")
    return boxes


def window_of(box: np.ndarray) -> tuple[slice, slice]:
    """The rows and columns of a box that is given in pixels."""
    left, top, right, bottom = np.round(box).clip(0).astype(int).tolist()
    return slice(top, max(bottom, top + 1)), slice(left, max(right, left + 1))


def filled(boxes: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    mask = np.zeros(shape, bool)
    for box in boxes:
        mask[window_of(box)] = True
    return mask


def boxes_round(mask: np.ndarray, gap: int = 0) -> np.ndarray:
    """(targets, 4) in pixels, round the parts of a mask. Parts `gap` pixels apart are one."""
    joined = cv2.dilate(mask.astype(np.uint8), np.ones((gap + 1, gap + 1)))
    count, parts = cv2.connectedComponents(joined)
    sized = [cv2.boundingRect(((parts == part) & mask).view(np.uint8)) for part in range(1, count)]
    return np.array([(x, y, x + w, y + h) for x, y, w, h in sized], float).reshape(-1, 4)


def _yolo(path: Path) -> list[list[float]]:
    """A line is a class, then a middle and a size, or the corners of a polygon."""
    boxes, text = [], str(charset_normalizer.from_path(path).best())
    for number, line in enumerate(text.splitlines(), 1):
        if not line.strip():
            continue
        try:
            values = np.array(line.split()[1:], float)
        except ValueError:
            raise InputError(f"line {number} has something other than numbers") from None
        if len(values) >= _LEAST_POLYGON_NUMBERS and len(values) % 2 == 0:
            corners = values.reshape(-1, 2)
            boxes.append([*corners.min(axis=0), *corners.max(axis=0)])
        elif len(values) in (_BOX_NUMBERS, _BOX_NUMBERS + 1):  # A detector adds its score.
            x, y, width, height = values[:_BOX_NUMBERS].tolist()
            boxes.append([x - width / 2, y - height / 2, x + width / 2, y + height / 2])
        else:
            raise InputError(f"line {number} is not a class and then x, y, width and height")
    return boxes


def _voc(path: Path, shape: tuple[int, ...] | None) -> list[list[float]]:
    root = ElementTree.fromstring(path.read_bytes())
    if root.tag != "annotation":
        raise InputError("is not Pascal VOC, which starts with <annotation>")
    width, height = (_number(root, f"size/{side}") for side in ("width", "height"))
    if not (width > 0 and height > 0):
        raise InputError("gives its picture no width or no height")
    if shape and (height, width) != tuple(shape):
        raise InputError(f"is for {width:g} x {height:g}, but its image is {shape[1]} x {shape[0]}")
    sizes = (width, height, width, height)
    return [
        [_number(box, side) / size for side, size in zip(_VOC_SIDES, sizes, strict=True)]
        for box in root.findall("object/bndbox")
    ]


def _number(element: ElementTree.Element, name: str) -> float:
    if not (text := element.findtext(name)):
        raise InputError(f"has no {name}")
    return float(text)
