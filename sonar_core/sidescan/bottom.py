"""Bottom tracking: the first seabed return, followed from row to row as an eye would."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np
from scipy.ndimage import median_filter

COLUMNS = 480
"""Echoes are averaged to about this many ranges before they are tracked."""

_CLEAR_RISE, _CLEAR_SIGMAS = 0.3, 2.0
"""A first return is seen where log amplitude rises this much, and this far above its noise."""
_BLANKED_SHARE = 1 / 32
"""Of the range. The receiver comes on after the transmit pulse, and that is a rise too."""
_EDGE_SHARE, _LASTING_SHARE = 1 / 120, 1 / 16
"""Of the range: how quickly the seabed sets in, and how long it must then last."""
_DARKEST, _TYPICAL, _SAMPLED = 0.03, 0.7, 2000
"""The first is a share of a typical echo. Below this, differences are only rounding."""
_FULL_RISE = 0.5
"""A greater rise counts for little more, so that one bright rock cannot pull the track away."""
_SHARPNESS = 0.05
"""The little more: it puts the track on the steepest part of a strong rise."""
_EARLIER_RISE_COST = 0.6
"""The end of a shadow is a rise too, but it has another before it."""
_STEP_COST = 0.2
"""For each column that the track moves between two rows."""
_STEADY_ROWS = 9


class BottomTrack(NamedTuple):
    column: np.ndarray
    """(rows,): the first column of seabed."""
    clear: np.ndarray
    """(rows,) bool: where the first return shows. Elsewhere the track only joins those rows."""
    rise: np.ndarray
    """(rows,): how far log amplitude rises there, on the side that shows it best."""
    merit: float
    """0 to about 1: how strong, unbroken and smooth the whole track is."""


def track_bottom(sides: Sequence[np.ndarray]) -> BottomTrack:
    """Each side is (rows, columns) amplitude from range 0 outwards, NaN without data.

    The sides share one track, so the seabed needs to show on only one of them at a time.
    """
    rises = [rise(side) for side in sides]
    evidence = np.max([_evidence(each) for each in rises], axis=0)
    column, total = _best_path(evidence)
    rows = np.arange(len(column))
    steady = [median_filter(each[rows, column], _STEADY_ROWS, mode="mirror") for each in rises]
    clear = [own > _clear_rise(each) for own, each in zip(steady, rises, strict=True)]
    return BottomTrack(column, np.any(clear, axis=0), np.max(steady, axis=0), total / len(column))


def log_level(echoes: np.ndarray) -> np.ndarray:
    """Log amplitude, kept finite where the echo is 0. NaN stays."""
    some = echoes.ravel()[:: (echoes.size // _SAMPLED) | 1]
    heard = some[some > 0]
    darkest = _DARKEST * _typical(heard) if heard.size else 0.0
    return np.log(np.maximum(echoes, np.float32(max(darkest, 1e-30))))


def _typical(heard: np.ndarray) -> float:
    """As `np.quantile`, which takes several times as long over so few values."""
    return float(np.interp(_TYPICAL * (len(heard) - 1), np.arange(len(heard)), np.sort(heard)))


def rise(echoes: np.ndarray) -> np.ndarray:
    """(rows, columns): how much stronger the echo is from each column on than just before it.

    The rise must last, which the transmit pulse, fish and the surface echo do not.
    """
    edge = _edge_columns(echoes)
    lasting = max(8, round(echoes.shape[1] * _LASTING_SHARE))
    if echoes.shape[1] < 4 * lasting:
        return np.zeros(echoes.shape, np.float32)
    level = log_level(echoes)
    unheard = np.isnan(level)
    level[unheard] = 0
    before = _mean_from(level, edge, back=edge)
    later = _mean_from(level, lasting - edge, back=-edge)
    after = np.minimum(_mean_from(level, edge), later)
    measured = np.ones(level.shape, bool)
    if unheard.any():
        measured = _mean_from(unheard.astype(np.float32), edge + lasting, back=edge) < 1e-4
    measured[:, : max(edge, round(echoes.shape[1] * _BLANKED_SHARE))] = False
    measured[:, -lasting:] = False
    return (after - before) * measured


def _clear_rise(rises: np.ndarray) -> float:
    """Speckle differs from one row to the next, and the seabed hardly does."""
    change = np.abs(np.diff(rises[:, ::4], axis=0))
    change = change[change > 0]
    sigma = float(np.median(change)) if change.size else 0.0
    return max(_CLEAR_RISE, _CLEAR_SIGMAS * sigma)


def _edge_columns(echoes: np.ndarray) -> int:
    return max(3, round(echoes.shape[1] * _EDGE_SHARE))


def _mean_from(values: np.ndarray, width: int, back: int = 0) -> np.ndarray:
    """The mean of `width` columns, starting `back` columns before each."""
    means = cv2.blur(values, (width, 1), anchor=(0, 0), borderType=cv2.BORDER_REPLICATE)
    return np.roll(means, back, axis=1)


def _evidence(rises: np.ndarray) -> np.ndarray:
    strength = np.tanh(rises / _FULL_RISE)
    steady = cv2.blur(np.maximum(strength, 0), (1, _STEADY_ROWS))
    own_edge = 2 * _edge_columns(rises)
    earlier = np.pad(np.maximum.accumulate(steady, axis=1), ((0, 0), (own_edge, 0)))
    return strength + _SHARPNESS * rises - _EARLIER_RISE_COST * earlier[:, : rises.shape[1]]


def _best_path(evidence: np.ndarray) -> tuple[np.ndarray, float]:
    """Viterbi's algorithm: a column for each row, and the evidence less the cost of its steps."""
    cost = _STEP_COST * np.arange(evidence.shape[1])
    total = evidence.astype(float)
    for before, row in pairwise(total):
        from_nearer = np.maximum.accumulate(before + cost) - cost
        from_further = np.maximum.accumulate((before - cost)[::-1])[::-1] + cost
        row += np.maximum(from_nearer, from_further)
    column = np.empty(len(total), int)
    column[-1] = total[-1].argmax()
    for index in range(len(total) - 2, -1, -1):
        column[index] = (total[index] - np.abs(cost - cost[column[index + 1]])).argmax()
    return column, float(total[-1].max())
