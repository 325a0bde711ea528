"""Whether a view holds a pattern that follows the pings, and not the seabed.

Another pinger is heard on both sides at once, and again in the next frame. Seabed is neither the
same to port as to starboard, nor the same as that before it.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np
from scipy import fft

from sonar_nav_tr.view import View

_LUCKY_MIRROR, _LUCKY_SHIFT = 5.5, 7.0
"""The scores that seabed gets by chance: against its other side, and at the best of all shifts."""
_PENALTY = 3.0
"""Of the excess. A clear pattern then loses more than it can score against another like it."""
_SEAM_CELLS = 3
"""Successive views share their edges."""


class Sides(NamedTuple):
    """Features as (ranges, columns), with range growing down the rows of both."""

    port: np.ndarray
    starboard: np.ndarray

    @classmethod
    def of(cls, view: View, features: np.ndarray) -> "Sides":
        (first, *_, last) = -view.rows_from_track()[0, [0, -1]]
        rows, columns = features.shape
        slope = (last - first) / max(columns - 1, 1)
        port, starboard = (
            cv2.warpAffine(
                features,
                np.array([[1, 0, _SEAM_CELLS], [slope, outward, first + slope * _SEAM_CELLS]]),
                (max(columns - 2 * _SEAM_CELLS, 1), max(rows // 2, 1)),
                flags=cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR,
            )
            for outward in (-1, 1)
        )
        return cls(port, starboard)


def repetition(sides: Sides, previous: Sides | None) -> float:
    """What to take off a view's scores for such a pattern: 0 if none shows."""
    # One side against the other is half the cells of a whole view.
    mirrored = math.sqrt(2) * _scores([sides.port], [sides.starboard])[[-1, 0, 1], 0].max()
    shifted = _scores(sides, previous).max() if previous else 0.0
    return _PENALTY * float(max(mirrored - _LUCKY_MIRROR, shifted - _LUCKY_SHIFT, 0))


def _scores(ours: Sides | list[np.ndarray], theirs: Sides | list[np.ndarray]) -> np.ndarray:
    """The correlation at every circular shift, in standard deviations."""
    size = [fft.next_fast_len(side, True) for side in np.maximum(ours[0].shape, theirs[0].shape)]
    spectra = fft.rfft2(np.array(ours), size) * fft.rfft2(np.array(theirs), size).conj()
    correlation = fft.irfft2(spectra.sum(axis=0), size)
    return correlation / max(float(correlation.std()), 1e-6)
