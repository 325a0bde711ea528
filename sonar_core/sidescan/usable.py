"""The ranges at which a sonar really sees the seabed: not lost in noise, and not saturated."""

import cv2
import numpy as np

from sonar_core.filters import column_means, column_quantile, row_means
from sonar_core.sidescan.bottom import log_level
from sonar_core.sidescan.memory import Memory

BINS = 64
"""The range is judged in this many parts."""
MEMORY_M = 60.0
"""Longer than most shadows, which are as quiet as noise but say that something stands there."""

_ABOVE_FLOOR = np.log(1.25)
"""2 dB: seabed with that much in hand is about a third of the echo's power."""
_LIT_SHARE, _BURST = 0.2, np.log(1.06)
_QUIET_WATER = (0.4, 0.9)
"""Shares of the altitude between which the transmit pulse has died away."""
_FAINT_TEXTURE, _CLEAR_TEXTURE = 0.15, 0.5
"""At the second, the seabed's detail is as strong as the noise, however quiet both are."""
_TEXTURE_SIGMAS, _OBJECT_SIGMAS = 3.5, 4.0
_DETAIL_BINS, _POOLED_BINS = 9, 5
_SATURATED, _NEAR_ALTITUDES = 0.6, 3.0


class UsableRange:
    """For the pings of one side."""

    def __init__(self) -> None:
        self._memory, self._range_m = Memory(MEMORY_M), 0.0

    def update(
        self,
        amplitude: np.ndarray,
        at_top: np.ndarray | None,
        range_m: float,
        time_s: np.ndarray,
        seabed_m: np.ndarray,
        travel_m: float,
    ) -> np.ndarray:
        """(BINS,) bool. `amplitude` is (pings, samples), and `at_top` marks the clipped ones."""
        if range_m != self._range_m:
            self._memory, self._range_m = Memory(MEMORY_M), range_m
        seconds = np.floor(time_s)
        even, odd = halves(column_means(amplitude, BINS), seconds)
        _, seabed_bins = row_means(seabed_m[:, None] * BINS / range_m, seconds)
        clipped = np.zeros_like(even)
        if at_top is not None:
            _, clipped = row_means(column_means(at_top.astype(np.float32), BINS), seconds)
        self._memory.add(travel_m, even, odd, seabed_bins, clipped)

        even, odd, seabed_bins, clipped = self._memory.tables
        bins, first = np.arange(BINS), float(np.median(seabed_bins))
        is_near = (bins + 1 > first) & (bins < _NEAR_ALTITUDES * first)
        saturated = is_near & (np.median(clipped, axis=0) > _SATURATED)
        saturated[:-1] |= saturated[1:]  # The bin before may be partly water.
        return (bins < reach(even, odd, seabed_bins)) & ~saturated


def halves(amplitude: np.ndarray, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each of the `keys`, the mean of its even pings and the mean of its odd ones."""
    is_even = np.arange(len(amplitude))[:, None] % 2 == 0
    _, even = row_means(np.where(is_even, amplitude, np.float32(np.nan)), keys)
    _, odd = row_means(np.where(is_even, np.float32(np.nan), amplitude), keys)
    return np.where(np.isnan(even), odd, even), odd


def reach(even: np.ndarray, odd: np.ndarray, seabed_bins: np.ndarray) -> int:
    """The number of bins out to the last that shows seabed. `seabed_bins` is (rows, 1).

    Noise is no louder than the water column, unless time-varied gain raises it with range. In
    either case it is new in each ping, where the seabed is much the same in even and odd ones.
    """
    bins = np.arange(even.shape[1])
    level = log_level(np.where(np.isnan(odd), even, (even + odd) / 2))
    seabed = np.where(bins + 0.5 > seabed_bins, level, np.nan)
    quiet = (bins >= _QUIET_WATER[0] * seabed_bins) & (bins + 1 <= _QUIET_WATER[1] * seabed_bins)
    water = level[quiet & ~np.isnan(level)]
    typical = column_quantile(seabed, 0.5)
    if not len(water) or np.isnan(typical).all():
        return len(bins)
    floor = min(float(np.median(water)), float(np.nanmin(typical)))
    loud = column_quantile(seabed, 1 - _LIT_SHARE) > floor + _ABOVE_FLOOR

    beyond = bins > seabed_bins + 1
    texture = _texture(*(np.where(beyond, log_level(each), np.nan) for each in (even, odd)))
    is_amplified = _is_amplified_noise(typical, texture > _FAINT_TEXTURE)
    shown = np.flatnonzero((texture > _CLEAR_TEXTURE) | (loud & ~is_amplified))
    return int(shown[-1]) + 1 if len(shown) else 0


def _is_amplified_noise(typical: np.ndarray, textured: np.ndarray) -> np.ndarray:
    """(bins,): past the last texture, if that is where the echo stops fading and grows again."""
    amplified = np.zeros(len(typical), bool)
    if np.count_nonzero(textured) >= _POOLED_BINS:
        last = int(np.flatnonzero(textured)[-1])
        rest = typical[last:][~np.isnan(typical[last:])]
        amplified[last:] = len(rest) > _POOLED_BINS and rest[-1] > rest.min() + _ABOVE_FLOOR
    return amplified


def _texture(even: np.ndarray, odd: np.ndarray) -> np.ndarray:
    """(bins,): how well even and odd pings agree on the detail. 1 if they agree on one object."""
    known = ~np.isnan(even + odd)
    known[_is_burst(even + odd)] = False
    a, b = (_detail(np.where(known, each, np.nan)) for each in (even, odd))

    def pooled(values: np.ndarray) -> np.ndarray:
        return np.convolve(values.sum(axis=0), np.ones(_POOLED_BINS), "same")

    count = np.maximum(pooled(known), 1)
    agreement = pooled(a * b) / (np.sqrt(pooled(a * a) * pooled(b * b)) + 1e-9)
    noise_variance = pooled(np.square(a - b)) / count / 2
    stands_out = np.minimum(a * a, b * b) > _OBJECT_SIGMAS**2 * noise_variance + 1e-4
    agreement[agreement < _TEXTURE_SIGMAS / np.sqrt(count)] = 0
    return np.where((stands_out & (a * b > 0)).any(axis=0), 1.0, agreement)


def _is_burst(twice_level: np.ndarray) -> np.ndarray:
    """(rows,): louder than usual at nearly every range, as when a modem sends."""
    change = (twice_level - column_quantile(twice_level, 0.5)) / 2
    return column_quantile(change.T, _LIT_SHARE) > _BURST


def _detail(level: np.ndarray) -> np.ndarray:
    """Less what is steady along the track, or spreads over much of the range."""
    known = ~np.isnan(level)
    change = np.nan_to_num(level - column_quantile(level, 0.5)).astype(np.float32)
    return (change - cv2.blur(change, (_DETAIL_BINS, 1))) * known
