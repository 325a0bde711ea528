"""The seabed stage for a waterfall picture. Each ping's result is the same however it is read."""

from collections.abc import Callable

import numpy as np

from sonar_core.filters import column_means, row_means
from sonar_core.sidescan import usable
from sonar_core.sidescan.bottom import COLUMNS
from sonar_core.sidescan.column_gain import ROW_M, ColumnGain
from sonar_core.sidescan.gain import log_of_heard
from sonar_core.sidescan.interference import REACH_PINGS, without_interference
from sonar_core.sidescan.water_column import find_water_column, sides_of
from sonar_core.tiling import spans
from sonar_core.tone import Tone

Rows = Callable[[slice], np.ndarray]
"""Gives some of a picture's rows as (pings, columns) float32, NaN without data."""

_TRACKED_PINGS = 4
_CHUNK_CELLS = 4_000_000
_EXCERPTS, _EXCERPT_PINGS = 8, 64
_MIN_GAIN_ROWS = 8
_REACH_PINGS = 1024


class PictureStage:
    """Makes the samples linear, takes out the water column and noise, and levels the gain."""

    def __init__(
        self,
        recorded: Rows,
        shape: tuple[int, int],
        along_m: float,
        nadir_column: float | None,
        may_be_logarithmic: bool,
        is_8_bit: bool,
    ) -> None:
        self._recorded, self._shape = recorded, shape
        pings, _ = shape
        every = list(spans(pings, _EXCERPT_PINGS, 0))
        excerpts = [each.core for each in every[:: -(-len(every) // _EXCERPTS)]]
        self.tone = Tone.of([recorded(each) for each in excerpts]) if may_be_logarithmic else Tone()

        self.nadir: float | None = None
        """The boundary between columns that the water column starts from, if there is one."""
        self._seabed_from, self._seabed_to = np.zeros(pings), np.full((2, pings), np.inf)
        self._track(nadir_column)

        row_pings = max(min(round(ROW_M / along_m), pings // _MIN_GAIN_ROWS), 1)
        levels = log_of_heard(self._averaged(self._seabed, row_pings))
        self.has_seabed = bool(
            np.nanmax(levels, initial=-np.inf) > np.nanmin(levels, initial=np.inf)
        )
        self._gain = ColumnGain(levels, row_pings, along_m, nadir_column is not None)
        if is_8_bit:
            self.tone = self.tone.with_contrast([self.pings(each) for each in excerpts])

    def pings(self, rows: slice) -> np.ndarray:
        """(pings, columns) amplitude: typical seabed is 1, and NaN is no data."""
        gain = self._gain.at(np.arange(rows.start, rows.stop))
        return self.tone.expanded(self._seabed(rows) * gain)

    def _linear(self, rows: slice) -> np.ndarray:
        first = max(rows.start - REACH_PINGS, 0)
        around = self._recorded(slice(first, min(rows.stop + REACH_PINGS, self._shape[0])))
        clean = without_interference(self.tone.linear(around))
        return clean[rows.start - first : rows.stop - first]

    def _seabed(self, rows: slice) -> np.ndarray:
        amplitude = self._linear(rows)
        if self.nadir is None:
            return amplitude
        across = np.arange(self._shape[1]) + 0.5 - self.nadir
        left, right = self._seabed_to[:, rows, None]
        seen = (
            (np.abs(across) > self._seabed_from[rows, None]) & (across > -left) & (across < right)
        )
        return np.where(seen, amplitude, np.float32(np.nan))

    def _averaged(self, read: Rows, row_pings: int) -> np.ndarray:
        """The whole picture with that many pings to a row, a chunk at a time."""
        pings, columns = self._shape
        size = row_pings * max(_CHUNK_CELLS // (columns * row_pings), 1)
        chunks = (read(each.core) for each in spans(pings, size, 0))
        return np.concatenate(
            [row_means(each, np.arange(len(each)) // row_pings)[1] for each in chunks]
        )

    def _track(self, nadir_column: float | None) -> None:
        pings, columns = self._shape
        width = columns // max(round(columns / COLUMNS), 1)
        overview = self._averaged(
            lambda rows: column_means(self._linear(rows), width), _TRACKED_PINGS
        )
        pixels = columns / width
        given = None if nadir_column is None else round((nadir_column + 0.5) / pixels)
        if given is not None and not 0 <= given <= width:
            return
        if (water := find_water_column(overview, given)) is None:
            return
        middles = (np.arange(len(overview)) + 0.5) * _TRACKED_PINGS - 0.5
        self.nadir = water.nadir * pixels
        self._seabed_from = np.interp(np.arange(pings), middles, water.columns * pixels)
        if pings < _REACH_PINGS // 2:  # Too few to tell faint seabed from noise.
            return
        size = _REACH_PINGS // _TRACKED_PINGS
        for each in spans(len(overview), size, size // 2):
            sides = sides_of(overview[each.whole], water.nadir)
            own = slice(each.core.start * _TRACKED_PINGS, each.core.stop * _TRACKED_PINGS)
            reaches = [_reach(side, water.columns[each.whole]) * pixels for side in sides]
            self._seabed_to[0, own], self._seabed_to[1, own] = reaches[0], reaches[-1]


def _reach(side: np.ndarray, first_return: np.ndarray) -> float:
    """The columns out to which one side shows seabed."""
    bin_columns, pairs = side.shape[1] / usable.BINS, np.arange(len(side)) // 2
    even, odd = usable.halves(column_means(side, usable.BINS), pairs)
    _, seabed_bins = row_means(first_return[:, None] / bin_columns, pairs)
    return usable.reach(even, odd, seabed_bins) * bin_columns
