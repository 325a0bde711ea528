"""What recorded samples are to amplitude: linear or logarithmic, and whether they were clipped."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from sonar_core.amplitude import contrast

LINEAR_CONTRAST, MAX_POWER = 0.33, 3.0
_PATCH, _MIN_PATCHES, _MAX_PATCHES = 8, 100, 4000
_SPECKLE_DB_BY_SKEW = {-0.6: 4.5, -0.25: 2.5}
"""The spread of speckle as sonars store it. Averaging looks narrows it, and evens its tails."""
_MAX_RANGE_DB = 140.0
_LINEAR_SPREAD = 0.25
"""Speckle that is this large a share of the level is not logarithmic, whatever its shape."""
_DARK_TAIL = -0.2
"""As skew, for each share of the level that speckle spreads over. Linear speckle has about 1."""
_BRIGHT_TAIL = 0.05
_ADDITIVE = 0.5
"""Speckle grows with the level to the power of 1 if samples are linear, and 0 if logarithmic."""
_LEVELS_APART = 1.25
_FULL_SCALE, _MIN_BITS = 0.995, 7
_MOST_CLIPPED = 0.9


class Tone(NamedTuple):
    """From recorded values to amplitude. The default changes nothing."""

    unit_db: float = 0.0
    """The decibels in a unit of logarithmic samples. 0 if they are linear."""
    reference: float = 0.0
    """The logarithmic sample whose amplitude is 1."""
    power: float = 1.0
    """Gives a levelled 8-bit picture back what its gamma took away."""
    is_known: bool = False
    """Whether there was enough speckle to tell."""

    @classmethod
    def of(cls, pictures: Sequence[np.ndarray]) -> "Tone":
        """From excerpts of the samples, in which NaN is no data."""
        if (unit_db := _decibels_a_unit(pictures)) is None:
            return cls()
        if not unit_db:
            return cls(is_known=True)
        values = np.concatenate([each[~np.isnan(each)] for each in pictures])
        return cls(unit_db, float(np.median(values)), is_known=True)

    def with_contrast(self, levelled: Sequence[np.ndarray]) -> "Tone":
        """For an 8-bit picture, from excerpts in which typical seabed is 1."""
        spreads = [
            contrast(np.nan_to_num(each), ~np.isnan(each))[~np.isnan(each)][::7]
            for each in levelled
        ]
        if self.unit_db or not (spread := np.concatenate(spreads)).size:
            return self
        power = LINEAR_CONTRAST / (float(np.median(spread)) + 1e-6)
        return self._replace(power=min(max(power, 1), MAX_POWER))

    def linear(self, values: np.ndarray) -> np.ndarray:
        if not self.unit_db:
            return values
        decibels = (values - np.float32(self.reference)) * np.float32(self.unit_db)
        return np.exp(np.clip(decibels, -300, 300) * np.float32(math.log(10) / 20))

    def expanded(self, levelled: np.ndarray) -> np.ndarray:
        return levelled if self.power == 1 else levelled ** np.float32(self.power)

    @property
    def notes(self) -> list[str]:
        if not self.unit_db:
            return []
        return [f"The samples look logarithmic, and were read at {self.unit_db:g} dB a unit."]


def _decibels_a_unit(pictures: Sequence[np.ndarray]) -> float | None:
    """0 if the samples are linear, and None if there are too few to tell. NaN is no data.

    Linear speckle has a bright tail and grows with the level. Its logarithm has a dark tail, and
    is as large in a shadow as in a highlight. Its size then gives the unit, to a factor of two.
    """
    patches = np.concatenate([_patches(each) for each in pictures])
    if len(patches) < _MIN_PATCHES:
        return None
    level = patches.mean(axis=(1, 2))
    speckle = patches - patches.mean(axis=1, keepdims=True)
    speckle -= speckle.mean(axis=2, keepdims=True)
    spread = np.sqrt(np.square(speckle).mean(axis=(1, 2))) + 1e-30
    skew = np.median(np.mean((speckle / spread[:, None, None]) ** 3, axis=(1, 2)))
    share = np.median(spread / level)
    has_dark_tail = skew < _DARK_TAIL * share
    is_additive = skew < _BRIGHT_TAIL and _growth(level, spread) < _ADDITIVE
    if share > _LINEAR_SPREAD or not (has_dark_tail or is_additive):
        return 0.0
    spread_units = float(np.median(spread)) * _PATCH / (_PATCH - 1)
    spread_db = np.interp(skew, list(_SPECKLE_DB_BY_SKEW), list(_SPECKLE_DB_BY_SKEW.values()))
    unit_db = 2.0 ** round(math.log2(spread_db / spread_units))
    range_db = unit_db * np.ptp(np.quantile(level, [0.02, 0.98]))
    return unit_db if range_db < _MAX_RANGE_DB else 0.0


def clipped(values: np.ndarray) -> np.ndarray | None:
    """Where integer samples are at the top of a binary scale. None if nowhere."""
    top = float(np.nanmax(values, initial=0))
    bits = round(math.log2(top)) if top else 0
    if bits < _MIN_BITS or not _FULL_SCALE <= top / 2**bits <= 1:
        return None
    return values == top


def unclipped(amplitude: np.ndarray, at_top: np.ndarray) -> np.ndarray:
    """Each clipped sample at the level expected of it, so that a highlight stays one.

    Where a share p of Rayleigh speckle is clipped, that share has 1 - 1 / ln p times the power.
    """
    share = cv2.blur(at_top.astype(np.float32), (5, 3))[at_top]
    restored = amplitude.copy()
    restored[at_top] *= np.sqrt(1 - 1 / np.log(np.minimum(share, _MOST_CLIPPED)))
    return restored


def _patches(picture: np.ndarray) -> np.ndarray:
    """(patches, 8, 8) that have speckle, and no sample that is blank or clipped."""
    rows, columns = (side // _PATCH for side in picture.shape)
    blocks = picture[: rows * _PATCH, : columns * _PATCH].reshape(rows, _PATCH, columns, _PATCH)
    patches = blocks.swapaxes(1, 2).reshape(-1, _PATCH, _PATCH)
    patches = patches[:: (len(patches) // _MAX_PATCHES) | 1].astype(np.float64)
    lowest, highest = patches.min(axis=(1, 2)), patches.max(axis=(1, 2))
    top = np.nanmax(highest, initial=0)
    return patches[(lowest > 0) & (highest < top) & (highest > lowest)]


def _growth(level: np.ndarray, spread: np.ndarray) -> float:
    """The power of the level that speckle grows with. 1 if the level hardly varies."""
    dark, bright = level <= np.quantile(level, 0.1), level >= np.quantile(level, 0.9)
    levels_apart = np.median(level[bright]) / np.median(level[dark])
    if levels_apart < _LEVELS_APART:
        return 1.0
    return math.log(np.median(spread[bright]) / np.median(spread[dark])) / math.log(levels_apart)
