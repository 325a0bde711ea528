"""The range to the seabed: the altimeter's where the echoes bear it out, and else their own."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from sonar_core.filters import fill_gaps, row_means, smooth_series
from sonar_core.ping import Side
from sonar_core.sidescan.bottom import COLUMNS, track_bottom
from sonar_core.sidescan.echoes import Echoes

ROW_S = 0.25
"""Pings are averaged over this long before they are tracked."""
_HISTORY_ROWS = 48
_BRIDGE_S = 10.0
"""How long the seabed may be out of sight before its range counts as unknown."""
_SMOOTHING_ROWS = 1.2
_MAX_OFFSET = 0.3
"""Of the altitude: the most that an altimeter's place on the hull can explain."""
_STUCK, _STUCK_ERROR = 1e-3, 0.1
"""An altitude that varies by less than the first share, and is out by the second, is stuck."""


class Tracked(NamedTuple):
    time_s: np.ndarray
    """(rows,): the middle of each row."""
    range_m: np.ndarray
    """(rows,): to the first return. NaN where it does not show."""
    column_m: float


class FirstReturn:
    """Tracks the seabed in each new stretch of pings, with the stretch before it for context."""

    def __init__(self) -> None:
        self._rows: dict[Side, dict[int, np.ndarray]] = {side: {} for side in Side}
        self._scale: tuple[float, int] | None = None

    def track(self, sides: Mapping[Side, tuple[np.ndarray, Echoes]]) -> Tracked:
        """Each side has the times of its pings, and their linear amplitude."""
        longest = max((echoes for _, echoes in sides.values()), key=lambda each: each.range_m)
        columns = min(COLUMNS, longest.values.shape[1])
        if self._scale != (longest.range_m, columns):
            self._scale, self._rows = (longest.range_m, columns), {side: {} for side in Side}
        column_m = longest.range_m / columns
        for side, (time_s, echoes) in sides.items():
            width = max(round(echoes.range_m / column_m), 1)
            keys, rows = row_means(echoes.narrowed(width), _row_of(time_s))
            rows = np.pad(rows, ((0, 0), (0, columns - width)), constant_values=np.nan)
            # The first row may lack pings that it had the last time.
            first = 1 if int(keys[0]) in self._rows[side] else 0
            self._rows[side] |= zip(keys[first:].tolist(), rows[first:], strict=True)

        start = min(int(_row_of(time_s)[0]) for time_s, _ in sides.values()) - _HISTORY_ROWS
        for side, own in self._rows.items():
            self._rows[side] = {key: row for key, row in own.items() if key >= start}
        heard = sorted({key for own in self._rows.values() for key in own})
        blank = np.full(columns, np.nan, np.float32)
        track = track_bottom(
            [np.array([own.get(key, blank) for key in heard]) for own in self._rows.values() if own]
        )
        range_m = track.column * column_m - longest.step_m / 2
        middles_s = (np.array(heard) + 0.5) * ROW_S
        return Tracked(middles_s, np.where(track.clear, range_m, np.nan), column_m)


class SeabedRange:
    def __init__(self) -> None:
        self._first_return = FirstReturn()
        self._recorded: dict[int, float] = {}
        self._last: tuple[float, float] | None = None

    def update(
        self,
        sides: Mapping[Side, tuple[np.ndarray, Echoes]],
        time_s: np.ndarray,
        recorded_m: np.ndarray,
        own: slice,
    ) -> np.ndarray:
        """The range for the `own` pings, NaN where unknown. The pings round them are context."""
        tracked = self._first_return.track(sides)
        keys, means = row_means(recorded_m[:, None], _row_of(time_s))
        known = self._recorded | dict(zip(keys.tolist(), means[:, 0].tolist(), strict=True))
        self._recorded = {key: known.get(key, np.nan) for key in _row_of(tracked.time_s).tolist()}
        by_row_m = _combined(np.array(list(self._recorded.values())), tracked)

        found_s = tracked.time_s[~np.isnan(by_row_m)]
        if not len(found_s):
            self._last = None
            return np.full(len(time_s[own]), np.nan)
        # An altimeter's value is held between its own pings, which would leave steps at nadir.
        by_row_m = smooth_series(fill_gaps(by_row_m), _SMOOTHING_ROWS)
        wanted_s = time_s[own]
        range_m = np.interp(wanted_s, tracked.time_s, by_row_m)
        if self._last is not None and wanted_s[-1] > self._last[0]:
            last_s, last_m = self._last
            step_m = last_m - np.interp(last_s, tracked.time_s, by_row_m)
            range_m += step_m * (wanted_s[-1] - wanted_s) / (wanted_s[-1] - last_s)
        self._last = wanted_s[-1], range_m[-1]
        unseen_s = np.abs(wanted_s[:, None] - found_s).min(axis=1)
        return np.where(unseen_s <= _BRIDGE_S, range_m, np.nan)


def _row_of(time_s: np.ndarray) -> np.ndarray:
    return np.floor(time_s / ROW_S).astype(np.int64)


def _combined(recorded_m: np.ndarray, tracked: Tracked) -> np.ndarray:
    """The recorded range where there is one, else the tracked one.

    An altimeter sits elsewhere on the hull and averages over slanted beams. Where the echoes show
    a steady difference from it, they are right about their own geometry. A driver that has lost the
    bottom may repeat its last altitude, which is believed only while the echoes agree with it.
    """
    difference_m = tracked.range_m - recorded_m
    difference_m = difference_m[~np.isnan(difference_m)]
    if len(difference_m):
        low_m, offset_m, high_m = np.percentile(difference_m, [25, 50, 75])
        altitude_m, precision_m = np.nanmedian(recorded_m), 2 * tracked.column_m
        is_constant = np.nanmax(recorded_m) - np.nanmin(recorded_m) < _STUCK * altitude_m
        if is_constant and max(-low_m, high_m) > max(precision_m, _STUCK_ERROR * altitude_m):
            return tracked.range_m
        if max(precision_m, high_m - low_m) < abs(offset_m) < _MAX_OFFSET * altitude_m:
            recorded_m = recorded_m + offset_m
    return np.where(np.isnan(recorded_m), tracked.range_m, recorded_m)
