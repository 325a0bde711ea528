"""Where each picture lies in its crop: at any scale that the search may meet it at."""

from collections.abc import Sequence

import numpy as np

from sonar_perception.targets.view import LARGEST_CELLS, SMALLEST_CELLS
from sonar_train.targets.picture import OUTLINE_POINTS, Known
from sonar_train.targets.shelf import Entry

_MAX_ZOOM = 2.0
_FULLEST = 0.88
"""The share of a crop's side that a whole target may take."""
_LEAN_TO_LARGE = 2.4
"""1 would draw every scale alike. The finest view that holds a target decides its box."""
_TOO_CLOSE_SHARE = 0.08
"""Of the large targets: these are shown too large, as the finer views show their parts."""
_BARE_CELLS, _MAX_BARE_PIXELS = (50, 600), 1000
"""The cells that a picture without a target spans."""
_CIRCULAR_ZOOMS, _COARSE_CIRCULAR_ZOOMS, _COARSE_SHARE = (0.9, 1.6), (0.4, 0.9), 0.2
_FREE_TURN_SHARE = 0.45
_STRETCH, _BARE_STRETCH, _CIRCULAR_STRETCH = 0.13, 0.3, 0.04
_RAW_SQUASH, _RAW_SHARE = 0.7, 0.15
"""A raw waterfall has a row a ping, whatever the speed, which squashes a target along one axis."""


def placed(entries: Sequence[Entry], side: int, rng: np.random.Generator) -> np.ndarray:
    """(crops, 2, 3), from each picture's pixels to the cells of its crop."""
    count = len(entries)
    size = np.array([each.size for each in entries], float)
    has_target = np.array([len(each.outlines) > 0 for each in entries])
    is_circular = np.array([each.is_circular for each in entries])
    low, high = np.array([_one_box(each, rng) for each in entries]).transpose(1, 0, 2)
    longest = (high - low).max(axis=1)

    largest = min(LARGEST_CELLS, _FULLEST * side)
    cells = SMALLEST_CELLS * (largest / SMALLEST_CELLS) ** rng.beta(_LEAN_TO_LARGE, 1, count)
    bare_zoom = _log_uniform(rng, _BARE_CELLS, count) / size.max(axis=1).clip(0, _MAX_BARE_PIXELS)
    zoom = np.minimum(np.where(has_target, cells / longest, bare_zoom), _MAX_ZOOM)
    is_coarse = rng.random(count) < _COARSE_SHARE
    circular_zooms = (
        _log_uniform(rng, e, count) for e in (_COARSE_CIRCULAR_ZOOMS, _CIRCULAR_ZOOMS)
    )
    zoom = np.where(is_circular, np.where(is_coarse, *circular_zooms), zoom)
    zoom = np.where(has_target, np.minimum(zoom, _FULLEST * side / longest), zoom)
    is_too_close = has_target & (longest > LARGEST_CELLS) & (rng.random(count) < _TOO_CLOSE_SHARE)
    too_close_zoom = _log_uniform(rng, (1.6, 3), count) * LARGEST_CELLS / longest
    zoom = np.where(is_too_close, np.minimum(too_close_zoom, _MAX_ZOOM), zoom)

    # A target lies anywhere that it fits. Otherwise the crop lies anywhere in the picture.
    spare = side - (zoom * longest)[:, None]
    room = np.where(has_target[:, None], np.maximum(spare, 0), np.abs(side - zoom[:, None] * size))
    room = np.where(is_circular[:, None], np.minimum(room, 0.6 * side), room)
    looked_at = np.where(is_too_close[:, None], rng.uniform(low, high), (low + high) / 2)

    stretch = np.select([is_circular, has_target], [_CIRCULAR_STRETCH, _STRETCH], _BARE_STRETCH)
    scales = zoom[:, None] * np.exp(stretch[:, None] * rng.normal(size=(count, 2)))
    is_raw = ~is_circular & (rng.random(count) < _RAW_SHARE)
    squash = np.exp(-np.abs(rng.normal(0, _RAW_SQUASH, count)) * is_raw)
    scales[np.arange(count), rng.integers(2, size=count)] *= squash
    scales[:, 0] *= rng.choice([-1, 1], count)
    turns = _turns(entries, rng)
    offset = np.einsum("cij,cj->ci", turns, room * rng.uniform(-0.5, 0.5, (count, 2)))
    axes = turns * scales[:, None]
    shift = side / 2 + offset - np.einsum("cij,cj->ci", axes, looked_at)
    return np.dstack([axes, shift])


def boxes_in(entries: Sequence[Entry], to_crop: np.ndarray) -> np.ndarray:
    """(crops, boxes, 4): left, top, right and bottom. Boxes of no size pad the list."""
    most = max(1, *(len(each.outlines) for each in entries))
    outlines = np.zeros((len(entries), most, OUTLINE_POINTS, 2))
    for own, entry in zip(outlines, entries, strict=True):
        own[: len(entry.outlines)] = entry.outlines
    moved = outlines @ to_crop[:, None, :, :2].transpose(0, 1, 3, 2) + to_crop[:, None, None, :, 2]
    return np.concatenate([moved.min(axis=2), moved.max(axis=2)], axis=2)


def _one_box(entry: Entry, rng: np.random.Generator) -> np.ndarray:
    """The corners of one of its targets, or of the whole picture."""
    if not len(entry.outlines):
        return np.array([(0, 0), entry.size])
    outline = entry.outlines[int(rng.random() * len(entry.outlines))]
    return np.array([outline.min(axis=0), outline.max(axis=0)])


def _turns(entries: Sequence[Entry], rng: np.random.Generator) -> np.ndarray:
    """(crops, 2, 2). Turning a box would loosen it, so a picture with only boxes turns squarely."""
    count = len(entries)
    may_turn = np.array([each.known != Known.BOXES for each in entries])
    is_free = may_turn & (rng.random(count) < _FREE_TURN_SHARE)
    angle = np.pi / 2 * (rng.integers(4, size=count) + is_free * rng.uniform(-0.5, 0.5, count))
    cos, sin = np.cos(angle), np.sin(angle)
    return np.array([[cos, -sin], [sin, cos]]).transpose(2, 0, 1)


def _log_uniform(rng: np.random.Generator, limits: tuple[float, float], count: int) -> np.ndarray:
    low, high = np.log(limits)
    return np.exp(rng.uniform(low, high, count))
