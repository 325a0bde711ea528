"""A picture that the target network learns from, with what is known of its targets."""

from enum import IntEnum
from typing import NamedTuple

import cv2
import numpy as np

from sonar_core.aperture import aspect_of
from sonar_core.frame import Frame
from sonar_perception.csas import detectors
from sonar_perception.targets.candidates import hull_shares
from sonar_perception.targets.view import circle_share
from sonar_train.boxes import filled, window_of


class Plane(IntEnum):
    """Each is stored as one byte a pixel."""

    ROOT_AMPLITUDE = 0
    VALID = 1
    EAST = 2
    NORTH = 3
    CIRCLE_SHARE = 4
    MASK = 5
    WEAK = 6
    """The classical detectors' opinion."""
    AWAY = 7
    """The distance from the nearest target, in lengths of the longest."""


class Known(IntEnum):
    NOTHING = 0
    BOXES = 1
    MASKS = 2
    """Also of a picture that has no target."""


LOWEST = np.array([0, 0, -2, -2, 0, 0, 0, 0], np.float32)
STEP = np.array([3.5, 1, 255 / 64, 255 / 64, 1, 1, 1, 1], np.float32) / 255
"""A plane's value is LOWEST + STEP times its byte."""
_BEARINGS = np.linspace(0, 2 * np.pi, 16, endpoint=False)
OUTLINE_POINTS = len(_BEARINGS)
NO_OUTLINES = np.zeros((0, OUTLINE_POINTS, 2))


class Picture(NamedTuple):
    planes: np.ndarray
    """(rows, columns, Plane) uint8."""
    outlines: np.ndarray
    """(targets, OUTLINE_POINTS, 2): x and y round each, where pixels' edges are whole numbers."""
    known: Known

    @property
    def boxes(self) -> np.ndarray:
        """(targets, 4): left, top, right and bottom."""
        return np.c_[self.outlines.min(axis=1), self.outlines.max(axis=1)]


def bare(frame: Frame) -> Picture:
    values = np.zeros((*frame.grid.shape, len(Plane)), np.float32)
    values[..., Plane.ROOT_AMPLITUDE] = np.where(frame.valid, np.sqrt(frame.amplitude), 1)
    values[..., Plane.VALID] = frame.valid
    values[..., Plane.EAST], values[..., Plane.NORTH] = aspect_of(frame)
    values[..., Plane.CIRCLE_SHARE] = circle_share(frame)
    values[..., Plane.WEAK] = detectors.fused(frame)
    values[..., Plane.AWAY] = 1
    planes = np.round((values - LOWEST) / STEP).clip(0, 255).astype(np.uint8)
    return Picture(planes, NO_OUTLINES, Known.MASKS)


def with_boxes(picture: Picture, boxes: np.ndarray) -> Picture:
    inside = filled(boxes, picture.planes.shape[:2])
    corners = boxes[:, [[0, 1], [2, 1], [2, 3], [0, 3]]]
    return _marked(picture, inside, list(corners), Known.BOXES if len(boxes) else Known.MASKS)


def with_mask(picture: Picture, mask: np.ndarray, boxes: np.ndarray) -> Picture:
    """Each target's outline is the hull of the mask in its box, stretched to that box."""
    hulls = [box[:2] + hull_shares(mask[window_of(box)]) * (box[2:] - box[:2]) for box in boxes]
    return _marked(picture, mask, hulls, Known.MASKS)


def _marked(picture: Picture, mask: np.ndarray, hulls: list[np.ndarray], known: Known) -> Picture:
    if not hulls:
        return picture._replace(known=known)
    directions = np.array([np.cos(_BEARINGS), np.sin(_BEARINGS)])
    outlines = np.array([hull[(hull @ directions).argmax(axis=0)] for hull in hulls])
    covered = np.zeros(mask.shape, np.uint8)
    for outline in outlines:
        cv2.fillConvexPoly(covered, outline.astype(np.int32), 1)
    away = cv2.distanceTransform(1 - covered, cv2.DIST_L2, 3) / np.ptp(outlines, axis=1).max()
    planes = picture.planes.copy()
    planes[..., Plane.MASK] = 255 * mask
    planes[..., Plane.AWAY] = 255 * np.minimum(away, 1)
    return Picture(planes, outlines, known)
