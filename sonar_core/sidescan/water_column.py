"""Finds the water column of a waterfall picture, if it has one."""

from typing import NamedTuple

import numpy as np

from sonar_core.filters import column_quantile, smooth_series
from sonar_core.sidescan.bottom import BottomTrack, log_level, track_bottom

_MIN_ROWS, _MAX_ROWS = 16, 600
"""The layout is judged on an excerpt."""
_MIN_MERIT = 0.35
_BROKEN_SHARE, _MIN_RISE = 0.1, np.log(1.25)
"""The first return rises by 2 dB in all but this share of the rows. A wreck's edge ends."""
_MAX_WIDTH, _MAX_NOISY_WIDTH = 0.6, 1 / 3
"""Shares of the range. Water that is not silent is weaker evidence."""
_RIVAL = 0.8
"""An edge that rises by this share of the first return is just as good a one."""
_SYMMETRY = 0.15
"""Of the altitude: how well the two sides agree on it."""
_SILENT = np.log(5.6)
"""15 dB. Mud is up to about 12 dB darker than the sand beside it."""
_FADING = np.log(1.4)
"""3 dB: how far the transmit pulse and reverberation die away before the first return."""
_PROFILE_POINTS, _FRAME_POINTS = 40, 2
_SEABED_COLUMNS = 24


class WaterColumn(NamedTuple):
    nadir: int
    """The column boundary that range is counted from: 0 and the width are the picture's edges."""
    columns: np.ndarray
    """(rows,): how far the water reaches from there, on either side."""


def find_water_column(picture: np.ndarray, nadir: int | None = None) -> WaterColumn | None:
    """`picture` is (rows, columns) amplitude, NaN without data.

    Unless it is given, the nadir may be in the middle or at either edge.
    """
    rows, width = picture.shape
    if rows < _MIN_ROWS:
        return None
    excerpt = picture[max((rows - _MAX_ROWS) // 2, 0) :][:_MAX_ROWS]
    for places in [[width // 2], [0, width]] if nadir is None else [[nadir]]:
        merits = {place: _merit(sides_of(excerpt, place)) for place in places}
        best = max(places, key=merits.__getitem__)
        if merits[best]:
            track = track_bottom(sides_of(picture, best))
            return WaterColumn(best, smooth_series(track.column.astype(float), 1.0))
    return None


def sides_of(picture: np.ndarray, nadir: int) -> list[np.ndarray]:
    """One or two pictures of the same width, with range growing to the right."""
    sides = [each for each in (picture[:, :nadir][:, ::-1], picture[:, nadir:]) if each.size]
    width = max(each.shape[1] for each in sides)
    return [
        np.pad(each, ((0, 0), (0, width - each.shape[1])), constant_values=np.nan) for each in sides
    ]


def _merit(sides: list[np.ndarray]) -> float:
    """That of the bottom track, or 0 unless every side has it, with water before it."""
    tracks = []
    for side in sides:
        track = track_bottom([side])
        if not (_is_unbroken(track, side.shape[1]) and _is_water(side, track)):
            return 0.0
        tracks.append(track)
    first, last = tracks[0].column, tracks[-1].column
    is_symmetric = np.median(np.abs(first - last) / (first + last + 1) * 2) < _SYMMETRY
    return min(each.merit for each in tracks) if is_symmetric else 0.0


def _is_unbroken(track: BottomTrack, width: int) -> bool:
    is_followed = track.merit > _MIN_MERIT and np.quantile(track.rise, _BROKEN_SHARE) > _MIN_RISE
    return bool(is_followed and np.median(track.column) < _MAX_WIDTH * width)


def _is_water(side: np.ndarray, track: BottomTrack) -> bool:
    """Water is all but silent, or fades with range. Dark seabed is neither.

    A shadow has a near edge as well as a far one, and the crest of a ripple has more beyond it.
    """
    level, columns, first = log_level(side), np.arange(side.shape[1]), track.column[:, None]
    shares = np.linspace(0, 1, _PROFILE_POINTS, endpoint=False)
    profile = column_quantile(np.take_along_axis(level, (first * shares).astype(int), 1), 0.5)
    beyond = np.minimum(first + np.arange(_SEABED_COLUMNS), columns[-1])
    seabed = column_quantile(np.take_along_axis(level, beyond, 1), 0.5)
    near, far = profile[_FRAME_POINTS : _PROFILE_POINTS // 2], profile[_PROFILE_POINTS // 2 :]
    if np.isnan(far).any() or np.isnan(near).all() or np.isnan(seabed).all():
        return False

    def has_rival(picture: np.ndarray) -> bool:
        rival = track_bottom([np.ascontiguousarray(picture)])
        return bool(np.median(rival.rise) > _RIVAL * np.median(track.rise))

    is_silent = np.nanmedian(seabed) - np.nanmedian(profile) > _SILENT
    is_narrow = np.median(first) < _MAX_NOISY_WIDTH * len(columns)
    fades = np.nanmax(near) - far.min() > _FADING
    if not (is_silent or (is_narrow and fades)):
        return False
    before = np.where(columns < first, side, np.float32(np.nan))
    after = np.where(columns >= first, side, np.float32(np.nan))
    return not has_rival(before[:, ::-1]) and not has_rival(after)
