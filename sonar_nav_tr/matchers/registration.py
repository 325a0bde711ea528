"""Dense registration of a view to the taught seabed near a predicted placement."""

import math
from typing import NamedTuple

import cv2
import numpy as np
from scipy import fft

from sonar_core.filters import resize
from sonar_nav_tr.matchers.features import is_textured
from sonar_nav_tr.matchers.peak import MIN_SCORE, find_peak
from sonar_nav_tr.matchers.query import Query
from sonar_nav_tr.matchers.refinement import refined, starting_covariance
from sonar_nav_tr.matchers.taught_seabed import TaughtSeabed, at, sampled
from sonar_nav_tr.matchers.warp import (
    ACROSS,
    ALONG,
    SHEAR,
    SHIFT,
    SKEW,
    STRETCH_ACROSS,
    Fix,
    Prediction,
)

_BLOCKS = 10
_REACH_CELLS = (12, 72)
_TURN = (math.radians(1.0), math.radians(6.0))
_LEAST_SHARED_CELLS = 500


class Match(NamedTuple):
    fix: Fix | None
    similarity: float
    overlaps: bool = False
    """Most of the view lies on taught seabed."""
    contradicts: bool = False
    """There is no fix, although both pictures have texture and overlap well."""


def reach_cells(covariance: np.ndarray) -> int:
    """How far to search, for a warp of this covariance."""
    return int(np.clip(3 * math.sqrt(covariance[SHIFT, SHIFT].sum()), *_REACH_CELLS))


def register(
    query: Query, seabed: TaughtSeabed, node: int, predicted: Prediction, apart: bool
) -> Match:
    """Searches as far from the prediction as its covariance allows.

    Seabed between two tracks that lie `apart` is seen from opposite sides. Whether its detail is
    relief or reflectivity then matters, so both readings are tried.
    """
    matches = [_register(query, seabed, node, predicted, relief=True)]
    if apart:
        matches.append(_register(query, seabed, node, predicted, relief=False))
    return max(matches, key=lambda match: match.fix.score if match.fix else 0)


def _register(
    query: Query, seabed: TaughtSeabed, node: int, predicted: Prediction, relief: bool
) -> Match:
    (rows, columns), axes, prior = query.view.grid.shape, query.axes, predicted.covariance
    turn = float(np.clip(3 * math.sqrt(prior[SKEW, SKEW]) / axes.spread[1], *_TURN))
    reach = reach_cells(prior)
    height, pad = -(-rows // _BLOCKS), reach + math.ceil(turn * rows / 2)
    size = (fft.next_fast_len(height + 2 * reach), fft.next_fast_len(columns + 2 * pad, True))
    window = predicted.matrix @ at(-pad, -reach)
    taught = seabed.draw(window, ((_BLOCKS - 1) * height + size[0], size[1]), node, relief)
    seen = query.features if relief else query.reflectivity

    under = np.s_[reach : reach + rows, pad : pad + columns]
    shared = (seen != 0) & (taught[under] != 0)
    if np.count_nonzero(shared) < _LEAST_SHARED_CELLS:
        return Match(None, 0.0)
    blocks, footprint = (_split(each, height) for each in (seen, np.square(taught[under]) * shared))
    windows = np.lib.stride_tricks.sliding_window_view(taught, size)[::height, 0]
    spectra = fft.rfft2(windows) * fft.rfft2(blocks, size).conj()

    # Each block is short enough for a turn to be only a shift along the track.
    weights = footprint.sum(axis=(1, 2))
    middles = (np.arange(_BLOCKS) + 0.5) * height - 0.5
    pivot_row = float(np.average(middles, weights=weights))
    arm = math.sqrt(np.average((middles - pivot_row) ** 2, weights=weights) + height**2 / 12)
    steps = math.ceil(turn * arm * 1.5)
    turns = np.linspace(-turn, turn, 2 * steps + 1)
    shifts = turns[:, None] * (middles - pivot_row) + (pad - reach)
    correlation = _combine(spectra, shifts, size[1], 2 * reach + 1)
    scores = correlation / _chance(spectra, windows, weights, np.count_nonzero(blocks, axis=(1, 2)))
    scores /= _growth(seen, taught[: rows + 2 * reach, pad - reach : pad + reach + columns])

    energy = math.sqrt(float(np.square(seen[shared]).sum()) * float(weights.sum()))
    similarity = float(np.clip(correlation.max() / energy, 0, 1))

    # From a warp to the volume's indices: the shift at the pivot, and the turn in steps.
    to_indices, pivot = np.zeros((3, 6)), (pivot_row - axes.middle[1]) / axes.spread[1]
    to_indices[0, [ALONG, SKEW]] = to_indices[1, [ACROSS, STRETCH_ACROSS]] = 1, pivot
    to_indices[2, SKEW] = steps / turn / axes.spread[1]
    peak = find_peak(scores, to_indices @ prior @ to_indices.T)
    score = math.sqrt(max(peak.score**2 - predicted.luck, 0)) - query.repetition if peak else 0.0
    if not peak or score < MIN_SCORE:
        overlaps = bool(np.count_nonzero(shared) > np.count_nonzero(seen) / 2)
        contradicts = overlaps and query.textured and is_textured(taught[under])
        return Match(None, similarity, overlaps, contradicts)

    searched, warp = [ALONG, ACROSS, SKEW], np.zeros(6)
    from_indices = np.linalg.inv(to_indices[:, searched])
    warp[searched] = from_indices @ peak.offset
    warp[SHEAR] = -warp[SKEW] * axes.spread[0] / axes.spread[1]
    found = from_indices @ peak.covariance @ from_indices.T
    start = Prediction(axes.warped(predicted.matrix, warp), starting_covariance(prior, found))
    to_window = np.linalg.inv(window)
    fix = refined(
        seen,
        lambda matrix: sampled(taught, to_window @ matrix, seen.shape),
        axes,
        start,
        score,
    )
    return Match(fix, similarity)


def _growth(seen: np.ndarray, taught: np.ndarray) -> np.ndarray:
    """(columns, rows, 1): how much more chance gives at shifts that overlap more seabed."""
    shifts = np.subtract(taught.shape, seen.shape) + 1
    small = [
        resize((each != 0).astype(np.float32), tuple(-(-side // 4) for side in each.shape))
        for each in (taught, seen)
    ]
    shared = resize(cv2.matchTemplate(*small, cv2.TM_CCORR), tuple(shifts))
    return np.sqrt(np.maximum(shared / max(shared[tuple(shifts // 2)], 1), 1)).T[..., None]


def _split(image: np.ndarray, height: int) -> np.ndarray:
    blocks = np.zeros((_BLOCKS * height, image.shape[1]), np.float32)
    blocks[: len(image)] = image
    return blocks.reshape(_BLOCKS, height, -1)


def _combine(spectra: np.ndarray, shifts: np.ndarray, width: int, span: int) -> np.ndarray:
    """(columns, rows, turns): the blocks' correlations, each moved by (turns, blocks) shifts."""
    by_row = fft.ifft(spectra, axis=1)[:, :span].transpose(2, 1, 0)
    phases = (2 * np.pi * fft.rfftfreq(width)[:, None, None] * shifts.T).astype(np.float32)
    return fft.irfft(by_row @ (np.cos(phases) + 1j * np.sin(phases)), width, axis=0)[:span]


def _chance(
    spectra: np.ndarray, windows: np.ndarray, energy: np.ndarray, cells: np.ndarray
) -> float:
    """The standard deviation of a correlation between these two pictures at a wrong shift.

    It is measured, so ripples and long furrows, which resemble themselves, earn a high one.
    """
    variance = 2 * np.square(np.abs(spectra)).sum(axis=(1, 2)) / windows[0].size ** 2
    # That is a mean over all shifts, some of which may miss the taught seabed.
    mean_energy = np.square(windows).mean(axis=(1, 2)) * cells
    return math.sqrt((variance * np.maximum(energy / np.maximum(mean_energy, 1), 0.5)).sum())
