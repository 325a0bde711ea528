"""Searches one whole picture for targets, at every scale that it has."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from sonar_core.detection import Detection
from sonar_core.filters import resize
from sonar_core.frame import Frame
from sonar_core.tiling import tiles
from sonar_perception.targets.candidates import Candidate, merged
from sonar_perception.targets.finder import MARGIN_CELLS, TILE_CELLS, Finder, View
from sonar_perception.targets.search import CELLS_M
from sonar_perception.targets.view import LARGEST_CELLS

_COARSER = CELLS_M[1] / CELLS_M[0]
"""From one view to the next."""
_OUTSIDE_ODDS = -20.0


class Result(NamedTuple):
    """On the picture's grid."""

    saliency: np.ndarray
    """(rows, columns) float32: the probability that a cell belongs to a target."""
    mask: np.ndarray
    detections: list[Detection]


def finest_view(picture: Frame) -> Frame:
    """One tile, but no coarser than a line's finest view. A small crop is enlarged."""
    cell_m = picture.grid.resolution_m
    longest_m = max(picture.grid.shape) * cell_m
    wanted_m = max(cell_m, min(longest_m / TILE_CELLS, CELLS_M[0]))
    return picture.resampled(min(wanted_m, longest_m / LARGEST_CELLS))


def search_picture(finder: Finder, picture: Frame, threshold: float) -> Result:
    found = [each for view in _views(picture) for each in _candidates(finder, view)]
    saliency = np.zeros(picture.grid.shape, np.float32)
    mask, detections = np.zeros(picture.grid.shape, bool), []
    for target, _ in merged(found):
        part, window = picture.grid.window(target.mask.grid.corners())
        odds = part.sample(target.mask.odds, target.mask.grid, outside=_OUTSIDE_ODDS)
        odds[~picture.valid[window]] = _OUTSIDE_ODDS
        score = finder.score(target)
        np.maximum(saliency[window], score * expit(odds), out=saliency[window])
        if score >= threshold:
            mask[window] |= odds > 0
            detections.append(finder.detection(target))
    return Result(saliency, mask, detections)


def _views(picture: Frame) -> Iterator[Frame]:
    """Down to one in which a target that fills the picture is not too large."""
    view = _with_own_layers(finest_view(picture))
    yield view
    while max(view.grid.shape) > LARGEST_CELLS:
        view = _with_own_layers(view.resampled(view.grid.resolution_m * _COARSER))
        yield view


def _with_own_layers(view: Frame) -> Frame:
    """On its cells, so that a tile can be cut from them."""
    layers = {name: resize(layer, view.grid.shape) for name, layer in view.layers.items()}
    return replace(view, layers=layers)


def _candidates(finder: Finder, view: Frame) -> Iterator[Candidate]:
    for rows, columns in tiles(view.grid.shape, TILE_CELLS, MARGIN_CELLS):
        window = rows.whole, columns.whole
        if (valid := view.valid[window]).any():
            own = {name: layer[window] for name, layer in view.layers.items()}
            tile = Frame(view.grid.part(*window), view.amplitude[window], valid, valid, layers=own)
            yield from finder.candidates(View(tile, view.grid.part(rows.core, columns.core)))
