"""Dense registration of a view to the taught seabed near a predicted placement."""

import math
from typing import NamedTuple

import cv2
import numpy as np
from scipy import fft

from sonar_core.filters import resize
from sonar_nav_tr.matchers.features import is_textured
from sonar_nav_tr.matchers.peak import MIN_SCORE, Peak, find_peak
from sonar_nav_tr.matchers.pictures import at, sampled
from sonar_nav_tr.matchers.query import Query
from sonar_nav_tr.matchers.refinement import refined, starting_covariance
from sonar_nav_tr.matchers.taught_seabed import TaughtSeabed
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

REACH_CELLS = (12, 72)
TURN = (math.radians(1.0), math.radians(6.0))
"""The least and the most that is searched to each side of the prediction."""
_SEARCHED_SIGMAS = 3
_TURN_STEPS_A_CELL = 1.5
_BLOCKS = 10
_MASK_STEP = 4
"""Cells between those that show how much of two pictures overlaps."""
_LEAST_SHARED_CELLS = 500


class Match(NamedTuple):
    fix: Fix | None
    similarity: float
    overlaps: bool = False
    """Most of the view lies on taught seabed."""
    contradicts: bool = False
    """There is no fix, although both pictures have texture and overlap well."""


class Registration:
    """In one reading of the detail, as far from the prediction as its covariance allows."""

    def __init__(
        self, query: Query, seabed: TaughtSeabed, node: int, predicted: Prediction, relief: bool
    ) -> None:
        self._query, self._predicted, self.relief = query, predicted, relief
        self._seen, prior = query.read(relief), predicted.covariance
        rows, columns = self._seen.shape
        turn = _SEARCHED_SIGMAS * math.sqrt(prior[SKEW, SKEW]) / query.axes.spread[1]
        self._turn = float(np.clip(turn, *TURN))
        reach = _SEARCHED_SIGMAS * math.sqrt(prior[SHIFT, SHIFT].sum())
        self._reach = int(np.clip(reach, *REACH_CELLS))
        self._pad = self._reach + math.ceil(self._turn * rows / 2)
        self._height = math.ceil(rows / _BLOCKS)
        self._size = (
            fft.next_fast_len(self._height + 2 * self._reach),
            fft.next_fast_len(columns + 2 * self._pad, real=True),
        )
        self._window = predicted.matrix @ at(-self._pad, -self._reach)
        shape = ((_BLOCKS - 1) * self._height + self._size[0], self._size[1])
        self._taught = seabed.draw(self._window, shape, node, relief)
        self._under = self._taught[self._reach :, self._pad :][:rows, :columns]
        self._shared = (self._seen != 0) & (self._under != 0)

        self._peak: Peak | None = None
        self._similarity, self._to_indices = 0.0, np.zeros((3, 6))
        if np.count_nonzero(self._shared) >= _LEAST_SHARED_CELLS:
            self._search()

    @property
    def score(self) -> float:
        """As a Fix has it. 0 without a clear peak."""
        if not self._peak or self._peak.score - self._query.repetition < MIN_SCORE:
            return 0.0
        earned = math.sqrt(max(self._peak.score**2 - self._predicted.luck, 0))
        return earned - self._query.repetition

    def missed(self) -> Match:
        shared, seen = np.count_nonzero(self._shared), np.count_nonzero(self._seen)
        overlaps = bool(shared >= _LEAST_SHARED_CELLS and shared > seen / 2)
        contradicts = overlaps and self._query.textured and is_textured(self._under)
        return Match(None, self._similarity, overlaps, contradicts)

    def fixed(self) -> Match:
        """The peak, refined. There must be a score."""
        assert self._peak
        axes, searched, warp = self._query.axes, [ALONG, ACROSS, SKEW], np.zeros(6)
        from_indices = np.linalg.inv(self._to_indices[:, searched])
        warp[searched] = from_indices @ self._peak.offset
        warp[SHEAR] = -warp[SKEW] * axes.spread[0] / axes.spread[1]
        found = from_indices @ self._peak.covariance @ from_indices.T
        covariance = starting_covariance(self._predicted.covariance, found)
        start = Prediction(axes.warped(self._predicted.matrix, warp), covariance)
        to_window = np.linalg.inv(self._window)

        def taught_at(matrix: np.ndarray) -> np.ndarray:
            return sampled(self._taught, to_window @ matrix, self._seen.shape)

        return Match(refined(self._seen, taught_at, axes, start, self.score), self._similarity)

    def _search(self) -> None:
        """Correlates at every shift and turn."""
        seen, height, reach, size = self._seen, self._height, self._reach, self._size
        blocks = _split(seen, height)
        weights = _split(np.square(self._under) * self._shared, height).sum(axis=(1, 2))
        windows = np.lib.stride_tricks.sliding_window_view(self._taught, size)[::height, 0]
        used = np.flatnonzero(blocks.any(axis=(1, 2)) & windows.any(axis=(1, 2)))
        blocks, weights, windows = blocks[used], weights[used], windows[used]
        # The rows that pad a block are 0, and need no transform of their own.
        block_spectra = fft.fft(fft.rfft(blocks, size[1]), size[0], axis=1)
        spectra = fft.rfft2(windows) * block_spectra.conj()

        # Each block is short enough for a turn to be only a shift along the track.
        middles = (used + 0.5) * height - 0.5
        pivot_row = float(np.average(middles, weights=weights))
        arm = math.sqrt(np.average((middles - pivot_row) ** 2, weights=weights) + height**2 / 12)
        steps = math.ceil(self._turn * arm * _TURN_STEPS_A_CELL)
        turns = np.linspace(-self._turn, self._turn, 2 * steps + 1)
        shifts = turns[:, None] * (middles - pivot_row) + (self._pad - reach)
        correlation = _combine(spectra, shifts, size[1], 2 * reach + 1)

        energy = math.sqrt(float(np.vdot(seen * self._shared, seen)) * float(weights.sum()))
        self._similarity = float(np.clip(correlation.max() / energy, 0, 1))
        chance = _chance(spectra, windows, weights, (blocks != 0).sum(axis=(1, 2)))
        rows, columns = np.add(seen.shape, 2 * reach)
        growth = _growth(seen, self._taught[:rows, self._pad - reach :][:, :columns])

        # From a warp to the volume's indices: the shift at the pivot, and the turn in steps.
        axes, to_indices = self._query.axes, self._to_indices
        pivot = (pivot_row - axes.middle[1]) / axes.spread[1]
        to_indices[0, [ALONG, SKEW]] = to_indices[1, [ACROSS, STRETCH_ACROSS]] = 1, pivot
        to_indices[2, SKEW] = steps / self._turn / axes.spread[1]
        prior = to_indices @ self._predicted.covariance @ to_indices.T
        self._peak = find_peak(correlation / (chance * growth), prior)


def _growth(seen: np.ndarray, taught: np.ndarray) -> np.ndarray:
    """(columns, rows, 1): how much more chance gives at shifts that overlap more seabed."""
    shifts = np.subtract(taught.shape, seen.shape) + 1
    small = [(each[::_MASK_STEP, ::_MASK_STEP] != 0).astype(np.float32) for each in (taught, seen)]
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
