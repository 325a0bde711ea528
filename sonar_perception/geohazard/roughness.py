"""Whether a region has the contrast that rock must have.

A network sees contrast stretched, so to it the clods of trawled mud can look like rubble. Rock
casts real shadows or, if the sonar compresses them, is far rougher than what is round it.
"""

from functools import cached_property

import numpy as np

from sonar_core.amplitude import contrast
from sonar_core.detection import Region
from sonar_core.frame import Frame

_ROCK_CONTRAST, _ROUGHER = 0.28, 1.8
_CONTEXT, _SAMPLED_CELLS, _BAND = 24, 300_000, 64


class Roughness:
    def __init__(self, frame: Frame) -> None:
        self._amplitude, self._valid = frame.amplitude, frame.valid

    def of(self, region: Region) -> float:
        """0 to 1."""
        near = tuple(slice(max(s.start - _CONTEXT, 0), s.stop + _CONTEXT) for s in region.window)
        own = tuple(
            slice(s.start - n.start, s.stop - n.start)
            for s, n in zip(region.window, near, strict=True)
        )
        local = float(
            np.median(contrast(self._amplitude[near], self._valid[near])[own][region.mask])
        )
        return 1.0 if local >= _ROCK_CONTRAST else min(max(4 * local / self._needed - 3, 0), 1)

    @cached_property
    def _needed(self) -> float:
        rows = np.arange(len(self._valid)) // _BAND % (1 + self._valid.size // _SAMPLED_CELLS) == 0
        sample = contrast(self._amplitude[rows], self._valid[rows])[self._valid[rows]][::7]
        return (
            min(_ROCK_CONTRAST, _ROUGHER * float(np.median(sample)) + 1e-3)
            if sample.size
            else _ROCK_CONTRAST
        )
