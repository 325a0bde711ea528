"""One side's pings as a picture: a row a ping, on one range axis."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sonar_core.amplitude import to_amplitude
from sonar_core.filters import column_means, resize
from sonar_core.ping import Ping

_MAX_SAMPLES_A_CELL = 64


class Echoes(NamedTuple):
    values: np.ndarray
    """(pings, samples) float32 from range 0, NaN where a ping has none."""
    step_m: float

    @classmethod
    def of(cls, pings: Sequence[Ping], resolution_m: float, decibels: bool = False) -> "Echoes":
        """At the finest step that the pings have, unless that is far finer than `resolution_m`."""
        step_m = max(min(ping.step_m for ping in pings), resolution_m / _MAX_SAMPLES_A_CELL)
        count = max(round(max(ping.range_m for ping in pings) / step_m), 2)
        values = np.full((len(pings), count), np.nan, np.float32)
        for row, ping in zip(values, pings, strict=True):
            samples = to_amplitude(ping.samples, decibels)
            if ping.step_m == step_m:
                row[ping.sample0 : ping.sample0 + len(samples)] = samples
            else:
                ranges_m = (ping.sample0 + np.arange(len(samples))) * ping.step_m
                row[:] = np.interp(np.arange(count) * step_m, ranges_m, samples, np.nan, np.nan)
        return cls(values, step_m)

    @property
    def range_m(self) -> float:
        return self.values.shape[1] * self.step_m

    def narrowed(self, columns: int) -> np.ndarray:
        """The values, averaged to that many ranges. NaN where they were mostly NaN."""
        if np.isnan(self.values).any():
            return column_means(self.values, columns)
        return resize(self.values, (len(self.values), columns))

    def coarsened(self, resolution_m: float) -> "Echoes":
        """In odd groups, so that each mean is centred on a sample of the coarser axis."""
        group = (int(resolution_m / self.step_m) - 1) | 1
        if group <= 1:
            return self
        padded = np.pad(self.values, ((0, 0), (group // 2, 0)), mode="edge")
        whole = max(padded.shape[1] // group, 1)
        values = resize(padded[:, : whole * group], (len(padded), whole))
        return Echoes(values, self.step_m * group)
