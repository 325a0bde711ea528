"""Whether pings are stored far end first, and where the seabed is, from the water column."""

from collections.abc import Sequence

import numpy as np

from sonar_core.filters import column_means, row_means
from sonar_core.ping import Ping
from sonar_core.sidescan.bottom import COLUMNS, log_level, track_bottom
from sonar_core.sidescan.echoes import Echoes
from sonar_core.tone import Tone

_ROW_PINGS = 3
_MIN_MERIT, _CLEAR_MERIT = 0.25, 0.5
"""Pings are turned round only if they show no first return as they are, and a clear one then."""
_ALTITUDE_ERROR = 0.3
_MAX_WATER = 0.6
"""Of the range. Read backwards, a seabed that fades out looks like more water than this."""


def is_reversed(pings: Sequence[Ping], altitude_m: float) -> bool:
    """For one side's first pings. `altitude_m` is their median, or NaN."""
    if _water_merit(pings, altitude_m) > _MIN_MERIT:
        return False
    backwards = [ping._replace(samples=ping.samples[::-1]) for ping in pings]
    return _water_merit(backwards, altitude_m) > _CLEAR_MERIT


def first_return_m(pings: Sequence[Ping]) -> np.ndarray:
    """(pings,) for one side. NaN where the seabed does not show."""
    rows, column_m = _overview(pings)
    track = track_bottom([rows])
    range_m = np.where(track.clear, track.column * column_m, np.nan)
    return range_m[np.arange(len(pings)) // _ROW_PINGS]


def _overview(pings: Sequence[Ping]) -> tuple[np.ndarray, float]:
    echoes = Echoes.of(pings, max(ping.range_m for ping in pings) / COLUMNS)
    amplitude = Tone.of([echoes.values]).linear(echoes.values)
    columns = min(COLUMNS, amplitude.shape[1])
    _, rows = row_means(column_means(amplitude, columns), np.arange(len(pings)) // _ROW_PINGS)
    return rows, echoes.range_m / columns


def _water_merit(pings: Sequence[Ping], altitude_m: float) -> float:
    """That of the bottom track, or 0 if it is not where a first return could be."""
    rows, column_m = _overview(pings)
    track = track_bottom([rows])
    first = int(np.median(track.column))
    if not np.isnan(altitude_m):
        agrees = abs(first * column_m - altitude_m) < _ALTITUDE_ERROR * altitude_m
        return track.merit if agrees else 0.0
    level = np.nan_to_num(log_level(rows))
    if not 0 < first < _MAX_WATER * rows.shape[1]:
        return 0.0
    water, seabed = level[:, :first], level[:, first : first + first // 4 + 1]
    return track.merit if np.median(water) < np.median(seabed) else 0.0
