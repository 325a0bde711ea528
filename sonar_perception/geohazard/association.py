"""Which boulders of two overlapping passes are the same, when navigation differs between them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

_TOLERANCE_M = 0.6
"""How far two sightings lie apart once the passes are lined up, before the boulder's own size."""
_TOLERANCE_A_LENGTH = 0.5
_DRIFT_M = 3.0
"""How far navigation may stray from one shift, within the stretch that it is taken to hold for."""
SEARCH_SIGMAS, _LONE_SIGMAS = 5, 3.5
_MAX_MISMATCH, _LONE_MISMATCH = 0.8, 0.5
"""The logarithm of the ratio of two lengths."""
_MIN_VOTES = 3
_FLUKE_SIGMAS, _FLUKE_VOTES = 4, 2
"""A shift needs this much more than the votes that unrelated boulders would give it."""
_SIGMAS_A_VOTE, _MISMATCH_A_VOTE = 4, 4
"""Among shifts with equal votes, a short one between boulders of like size is preferred."""


class Pair(NamedTuple):
    i: int
    j: int
    fits_pattern: bool


class _Candidates(NamedTuple):
    """Each array has a row for every pair that could be one boulder."""

    i: np.ndarray
    j: np.ndarray
    shifts_m: np.ndarray
    mismatch: np.ndarray

    def are_alone(self, among: np.ndarray) -> np.ndarray:
        """Those of `among` that are of like size, and whose boulders are in no other of them."""
        in_a, in_b = np.bincount(self.i, among), np.bincount(self.j, among)
        return among & (in_a[self.i] == 1) & (in_b[self.j] == 1) & (self.mismatch < _LONE_MISMATCH)


def associate(a: np.ndarray, b: np.ndarray, sigma_m: float, is_one_line: bool) -> Iterator[Pair]:
    """Pairs of rows of `a` and `b`, which are (boulders, 3): x, y and length.

    Navigation may be out by more than boulders are apart, so the nearest is often the wrong one.
    But it shifts them all alike, so each possible pair votes for its shift. A boulder that does not
    fit that shift is told by its position only if no other is near it. The passes of one line share
    its navigation, so without a vote their shift is taken to be nothing.
    """
    candidates = _candidates(a, b, SEARCH_SIGMAS * sigma_m)
    i, j, shifts_m, _ = candidates
    if not len(i):
        return
    shift_m = _common_shift(candidates, sigma_m)
    apart_m = np.hypot(*(shifts_m if shift_m is None else shifts_m - shift_m).T)
    tolerance_m = _tolerance_m(a[i], b[j])
    fits = apart_m < tolerance_m
    is_same = np.zeros(len(i), bool)
    if shift_m is not None or is_one_line:
        is_same |= fits | candidates.are_alone(apart_m < _DRIFT_M)
    if shift_m is None:
        is_same |= candidates.are_alone(np.ones(len(i), bool)) & (apart_m < _LONE_SIGMAS * sigma_m)
    taken_a, taken_b = set(), set()
    for index in sorted(np.flatnonzero(is_same), key=(apart_m / tolerance_m).__getitem__):
        if i[index] not in taken_a and j[index] not in taken_b:
            taken_a.add(i[index])
            taken_b.add(j[index])
            yield Pair(int(i[index]), int(j[index]), bool(fits[index]) and shift_m is not None)


def coinciding(boulders: np.ndarray) -> list[tuple[int, int]]:
    """The pairs of rows that lie within the tolerance as they are, the nearest first."""
    i, j, shifts_m, _ = _candidates(boulders, boulders, _DRIFT_M)
    cost = np.hypot(*shifts_m.T) / _tolerance_m(boulders[i], boulders[j])
    kept = np.flatnonzero((i < j) & (cost < 1))
    return [(int(i[index]), int(j[index])) for index in kept[cost[kept].argsort()]]


def _tolerance_m(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return _TOLERANCE_M + _TOLERANCE_A_LENGTH * (a[:, 2] + b[:, 2]) / 2


def _candidates(a: np.ndarray, b: np.ndarray, reach_m: float) -> _Candidates:
    near = KDTree(a[:, :2]).sparse_distance_matrix(KDTree(b[:, :2]), reach_m, output_type="ndarray")
    mismatch = np.abs(np.log(a[near["i"], 2] / b[near["j"], 2]))
    i, j, mismatch = (each[mismatch < _MAX_MISMATCH] for each in (near["i"], near["j"], mismatch))
    return _Candidates(i, j, b[j, :2] - a[i, :2], mismatch)


def _common_shift(candidates: _Candidates, sigma_m: float) -> np.ndarray | None:
    """None unless more pairs agree on it than would by chance."""
    shifts_m = candidates.shifts_m
    votes = KDTree(shifts_m).query_ball_point(shifts_m, _TOLERANCE_M, return_length=True)
    remoteness = np.square(shifts_m / (_SIGMAS_A_VOTE * sigma_m)).sum(axis=1)
    best = int(np.argmax(votes - remoteness - candidates.mismatch / _MISMATCH_A_VOTE))
    by_chance = len(shifts_m) * (_TOLERANCE_M / (SEARCH_SIGMAS * sigma_m)) ** 2
    fluke = by_chance + _FLUKE_SIGMAS * np.sqrt(by_chance) + _FLUKE_VOTES
    if votes[best] < max(_MIN_VOTES, fluke):
        return None
    return np.median(shifts_m[np.hypot(*(shifts_m - shifts_m[best]).T) < _TOLERANCE_M], axis=0)
