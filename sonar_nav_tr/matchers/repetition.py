"""Whether a view holds a pattern that follows the pings, and not the seabed.

Another pinger is heard on both sides at once, and again in the next frame. Seabed is neither the
same to port as to starboard, nor the same as that before it.
"""

import math

import cv2
import numpy as np

from sonar_nav_tr.matchers.pictures import Size, sampled, spectrum_of, spread
from sonar_nav_tr.view import View

_LUCKY_MIRROR, _LUCKY_SHIFT = 5.5, 7.0
"""The scores that seabed gets by chance: against its other side, and at the best of all shifts."""
_PENALTY = 3.0
"""Of the excess. A clear pattern then loses more than it can score against another like it."""
_SEAM_CELLS = 3
"""Successive views share their edges."""


class Sides:
    """Features as (ranges, columns), with range growing down the rows of both."""

    def __init__(self, view: View, features: np.ndarray) -> None:
        first, last = view.track_rows()[[0, -1]].tolist()
        rows, columns = features.shape
        slope = (last - first) / max(columns - 1, 1)
        self.shape = max(rows // 2, 1), max(columns - 2 * _SEAM_CELLS, 1)
        self._pictures = [
            sampled(
                features,
                np.array([[1, 0, _SEAM_CELLS], [slope, outward, first + slope * _SEAM_CELLS]]),
                self.shape,
            )
            for outward in (-1, 1)
        ]
        self._spectra: dict[Size, list[np.ndarray]] = {}

    def spectra(self, size: Size) -> list[np.ndarray]:
        """Of port and starboard. They are kept, since the next view mostly needs the same size."""
        if size not in self._spectra:
            self._spectra[size] = [spectrum_of(each, size) for each in self._pictures]
        return self._spectra[size]


def repetition(sides: Sides, previous: Sides | None) -> float:
    """What to take off a view's scores for such a pattern: 0 if none shows."""
    shifted = _shifted(sides, previous) if previous else 0.0
    return _PENALTY * max(_mirrored(sides) - _LUCKY_MIRROR, shifted - _LUCKY_SHIFT, 0.0)


def _mirrored(sides: Sides) -> float:
    """The score of one side against the other, to within a cell of range."""
    port, starboard = sides.spectra(_size(sides))
    scores = _scores(cv2.mulSpectrums(port, starboard, 0, conjB=True))
    # One side against the other is half the cells of a whole view.
    return math.sqrt(2) * float(scores[:, 0].take([-1, 0, 1], mode="wrap").max())


def _shifted(sides: Sides, previous: Sides) -> float:
    """The best score of a view against the one before it."""
    size = _size(sides, previous)
    pairs = zip(sides.spectra(size), previous.spectra(size), strict=True)
    port, starboard = (cv2.mulSpectrums(ours, theirs, 0, conjB=True) for ours, theirs in pairs)
    return float(_scores(port + starboard).max())


def _size(*views: Sides) -> Size:
    rows, columns = np.max([each.shape for each in views], axis=0).tolist()
    return cv2.getOptimalDFTSize(rows), cv2.getOptimalDFTSize(columns)


def _scores(spectrum: np.ndarray) -> np.ndarray:
    """The correlation at every circular shift, in standard deviations."""
    correlation = cv2.idft(spectrum, flags=cv2.DFT_REAL_OUTPUT)
    return correlation / max(spread(correlation), 1e-6)
