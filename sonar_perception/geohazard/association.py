"""Which boulders of two overlapping passes are the same, when navigation differs between them."""

import numpy as np
from scipy.spatial import KDTree

_TOLERANCE_M = 0.6
"""How far two sightings lie apart once the passes are lined up, before the boulder's own size."""
_MIN_VOTES = 3


def associate(a: np.ndarray, b: np.ndarray, sigma_m: float) -> tuple[list[tuple[int, int]], bool]:
    """Pairs of rows of `a` and `b`, which are (boulders, 3): x, y and length, and whether their
    pattern bears the pairs out.

    Navigation may be out by more than boulders are apart, so the nearest is often the wrong one.
    But it shifts them all alike, so each possible pair votes for its shift.
    """
    near = KDTree(a[:, :2]).sparse_distance_matrix(
        KDTree(b[:, :2]), 5 * sigma_m, output_type="ndarray"
    )
    mismatch = np.abs(np.log(a[near["i"], 2] / b[near["j"], 2]))
    i, j, mismatch = (each[mismatch < 0.8] for each in (near["i"], near["j"], mismatch))
    if not len(i):
        return [], False
    shifts = b[j, :2] - a[i, :2]
    votes = KDTree(shifts).query_ball_point(shifts, _TOLERANCE_M, return_length=True)
    best = int(np.argmax(votes - np.square(shifts).sum(axis=1) / (16 * sigma_m**2) - mismatch / 4))
    chance = len(i) * (_TOLERANCE_M / (5 * sigma_m)) ** 2
    lined_up = bool(votes[best] >= max(_MIN_VOTES, chance + 4 * np.sqrt(chance) + 2))
    if lined_up:
        shift = np.median(shifts[np.hypot(*(shifts - shifts[best]).T) < _TOLERANCE_M], axis=0)
        cost = np.hypot(*(shifts - shift).T) / (_TOLERANCE_M + 0.25 * (a[i, 2] + b[j, 2]))
    else:
        # Too few to line up: only a boulder with no other near it can be told by its position.
        alone = (np.bincount(i)[i] == 1) & (np.bincount(j)[j] == 1)
        cost = np.where(alone & (mismatch < 0.5), np.hypot(*shifts.T) / (3.5 * sigma_m), np.inf)
    pairs: dict[int, int] = {}
    taken = set()
    for index in np.argsort(cost)[: np.count_nonzero(cost < 1)]:
        if i[index] not in pairs and j[index] not in taken:
            pairs[int(i[index])] = int(j[index])
            taken.add(j[index])
    return list(pairs.items()), lined_up
