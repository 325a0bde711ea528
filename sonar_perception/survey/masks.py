"""An image's mask, less what was rejected and with what was added or redrawn."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from sonar_core.pose import transform
from sonar_perception.geohazard.line import Line
from sonar_perception.survey.contact import REJECT, Final, Review

_EDGE_PIXELS = 3
"""An outline runs through the centres of cells, which may be larger than pixels."""


def reviewed_mask(path: Path, line: Line, reviewed: Sequence[tuple[Final, Review]]) -> np.ndarray:
    """`reviewed` are the contacts of the image that have a review."""
    mask = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_GRAYSCALE)
    if not line.pixels and [each.grid.shape for each in line.frames] != [mask.shape]:
        return mask
    to_pixels = np.linalg.inv(line.pixels or line.frames[0].grid.matrix())
    erased, drawn = [], []
    for final, review in reviewed:
        own = [each for each in final.contact.sightings if each.source == line.name]
        if final.verdict == REJECT or review.is_redrawn:
            erased += [each.ring(each.anchor.x, each.anchor.y) for each in own]
        if final.verdict != REJECT and (review.is_redrawn or not final.contact.sightings):
            drawn.append(final.ring())
    for ring in erased:
        _fill(mask, transform(to_pixels, ring), 0, _EDGE_PIXELS)
    for ring in drawn:
        _fill(mask, transform(to_pixels, ring), 255, 1)
    return mask


def _fill(mask: np.ndarray, ring: np.ndarray, level: int, edge_pixels: int) -> None:
    points = [ring.round().astype(np.int32)]
    cv2.fillPoly(mask, points, level)
    cv2.polylines(mask, points, True, level, edge_pixels)
