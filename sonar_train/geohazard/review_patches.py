"""Pieces of a reviewed survey as a network sees them, with what people have said of each cell."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from sonar_core.grid import Grid
from sonar_perception.geohazard import channels
from sonar_perception.geohazard.imagery import StoredFrame
from sonar_perception.geohazard.line import Line
from sonar_train.geohazard.examples import centre_peak
from sonar_train.geohazard.reviews import Mark, Reviewed, ReviewedSurvey

_CONTEXT_CELLS = 112
_REJECTED_EDGE_CELLS, _DRAWN_EDGE_CELLS = 3, 5
"""Bare seabed is known this far outside an outline that was rejected, or drawn round an outcrop."""
_FULL_WEIGHT_CELLS = 500
"""One verdict on a larger outline says less of each of its cells."""
_MAX_LABELLED_CELLS, _MAX_UNLABELLED_CELLS = 4e7, 2e7


class Patch(NamedTuple):
    """(rows, columns) arrays, but for the channels."""

    channels: np.ndarray
    valid: np.ndarray
    weight: np.ndarray
    """How much a review says of each cell, from 0 to 1."""
    hazard: np.ndarray
    is_loose: np.ndarray
    """Within an outcrop that was accepted as the model drew it."""
    centres: np.ndarray
    resolution_m: float
    focus: np.ndarray
    """(n, 2) columns and rows, within the one review that it was cut for."""


def patches(
    survey: ReviewedSurvey, reviewed: Sequence[Reviewed], seed: int
) -> tuple[list[Patch], list[Patch]]:
    """One round each outline, and whole frames from all over the survey."""
    marks = [mark for each in reviewed for mark in each.marks]
    on_frame: dict[tuple[Line, int], list[Mark]] = {}
    for mark in marks:
        for stored in mark.frames:
            on_frame.setdefault((mark.line, stored.cells.offset), []).append(mark)

    def whole(line: Line, stored: StoredFrame) -> Patch:
        return _labelled(survey, line, stored, on_frame.get((line, stored.cells.offset), []))

    labelled, cells = [], 0
    for index in np.random.default_rng(seed).permutation(len(marks)):
        mark = marks[index]
        patch = _round(whole(mark.line, mark.frames[0]), mark.frames[0].grid, mark)
        if len(patch.focus):
            labelled.append(patch)
            cells += patch.valid.size
        if cells > _MAX_LABELLED_CELLS:
            break
    frames = [(line, each) for line in survey.chart.entries for each in line.frames]
    step = 1 + int(sum(np.prod(each.grid.shape) for _, each in frames) // _MAX_UNLABELLED_CELLS)
    return labelled, [whole(*each) for each in frames[::step]]


def _labelled(survey: ReviewedSurvey, line: Line, stored: StoredFrame, marks: list[Mark]) -> Patch:
    frame = survey.frame(line, stored)
    hazard, is_loose = np.zeros((2, *frame.grid.shape), np.uint8)
    weight, centres = np.zeros((2, *frame.grid.shape), np.float32)
    for mark in marks:
        ring = [_cells(frame.grid, mark)]
        share = math.sqrt(_FULL_WEIGHT_CELLS / max(cv2.contourArea(ring[0]), _FULL_WEIGHT_CELLS))
        cv2.fillPoly(weight, ring, share)
        if not mark.is_hazard:
            cv2.polylines(weight, ring, True, share, 2 * _REJECTED_EDGE_CELLS)
            continue
        cv2.fillPoly(hazard, ring, 1)
        if mark.is_boulder:
            _draw_centre(centres, _inside(frame.grid, mark))
        elif mark.is_drawn:
            cv2.polylines(weight, ring, True, share, 2 * _DRAWN_EDGE_CELLS)
        else:
            cv2.fillPoly(is_loose, ring, 1)
    return Patch(
        channels=channels.network_input(frame, channels.SHIPPED).astype(np.float16),
        valid=frame.valid,
        weight=weight.astype(np.float16),
        hazard=hazard > 0,
        is_loose=is_loose > 0,
        centres=centres.astype(np.float16),
        resolution_m=frame.grid.resolution_m,
        focus=np.zeros((0, 2)),
    )


def _round(patch: Patch, grid: Grid, mark: Mark) -> Patch:
    if not len(focus := _inside(grid, mark)):
        return patch
    left, top = np.maximum(focus.min(axis=0) - _CONTEXT_CELLS, 0)
    right, bottom = focus.max(axis=0) + _CONTEXT_CELLS
    arrays = {
        name: getattr(patch, name)[..., top:bottom, left:right].copy()
        for name in ("channels", "valid", "weight", "hazard", "is_loose", "centres")
    }
    return patch._replace(**arrays, focus=focus - (left, top))


def _cells(grid: Grid, mark: Mark) -> np.ndarray:
    return grid.to_cells(mark.ring).round().astype(np.int32)


def _inside(grid: Grid, mark: Mark) -> np.ndarray:
    """(n, 2) columns and rows."""
    filled = cv2.fillPoly(np.zeros(grid.shape, np.uint8), [_cells(grid, mark)], 1)
    found = cv2.findNonZero(filled)
    return np.zeros((0, 2), int) if found is None else found.reshape(-1, 2)


def _draw_centre(centres: np.ndarray, cells: np.ndarray) -> None:
    if len(cells):
        centres[cells[:, 1], cells[:, 0]] = centre_peak(cells)
