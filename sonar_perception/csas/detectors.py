"""Classical saliency. Each detector gives (rows, columns) float32 from 0 to 1."""

from collections.abc import Callable

import cv2
import numpy as np
from scipy.special import expit

from sonar_core.amplitude import to_grey
from sonar_core.filters import blur, masked_blur, resize
from sonar_core.frame import Frame

_SIDE = 256
_THUMBNAIL, _THUMBNAIL_BLUR = 64, 1.3
_BOX_RADII = (12, 24, 48, 28, 56, 112)
_DARKEST = 0.1
_OBJECT_AND_SURROUND = ((150, 20), (60, 6), (40, 1))
"""The radii of two blurs, each as how many of it make the picture's side."""
_ECHO_RADII_A_SIDE, _MAP_RADII_A_SIDE = 80, 100
_SPECKLE_CELLS, _ROUGHNESS_CELLS = 1, 4
_LEAST_LEVEL_SPREAD, _LEAST_SPREAD = 0.03, 0.01
_SEABED_PERCENTILES, _SALIENT_SPREADS = (10, 40), 5


def contrast(frame: Frame) -> np.ndarray:
    """Brighter than its surroundings, at the size of a mine, of debris or of a wreck."""
    level, side = _level(frame), max(frame.grid.shape)
    maps = []
    for radii_a_side in _OBJECT_AND_SURROUND:
        own, surround = (masked_blur(level, frame.valid, side / each) for each in radii_a_side)
        maps.append(_standing_out(own - surround, frame, _LEAST_LEVEL_SPREAD))
    return np.max(maps, axis=0)


def anisotropy(frame: Frame) -> np.ndarray:
    """Faces and edges echo from a few bearings, and sediment from all. Else, local roughness."""
    if "colour" in frame.layers:
        colour = resize(frame.layers["colour"], frame.grid.shape).astype(np.float32) / 255
        strength = colour.max(axis=2) - colour.min(axis=2)
    else:
        level = blur(_level(frame), _SPECKLE_CELLS)
        strength = np.abs(level - masked_blur(level, frame.valid, _ROUGHNESS_CELLS))
    smooth = masked_blur(strength, frame.valid, max(frame.grid.shape) / _ECHO_RADII_A_SIDE)
    return _standing_out(smooth, frame, _LEAST_SPREAD)


def spectral_residual(frame: Frame) -> np.ndarray:
    """Hou and Zhang, 2007: what is left of a thumbnail without the smooth part of its spectrum."""
    thumbnail = resize(_grey(frame), (_THUMBNAIL, _THUMBNAIL))
    spectrum = np.fft.fft2(thumbnail)
    expected = np.exp(cv2.blur(np.log1p(np.abs(spectrum)), (3, 3)))
    unexpected = np.abs(np.fft.ifft2(spectrum / expected)).astype(np.float32)
    energy = np.square(blur(unexpected, _THUMBNAIL_BLUR))
    return _smoothed(resize(energy, frame.grid.shape), frame)


def fine_grained(frame: Frame) -> np.ndarray:
    """Montabone and Soto, 2010: each cell against boxes round it, brighter or darker."""
    grey = blur(_grey(frame), _SPECKLE_CELLS)
    differences = np.array([grey - cv2.blur(grey, (2 * r + 1, 2 * r + 1)) for r in _BOX_RADII])
    brighter, darker = (np.maximum(sign * differences, 0).sum(axis=0) for sign in (1, -1))
    return _smoothed(_to_one(brighter) + _to_one(darker), frame)


DETECTORS: dict[str, Callable[[Frame], np.ndarray]] = {
    each.__name__: each for each in (contrast, anisotropy, spectral_residual, fine_grained)
}


def detect(frame: Frame, name: str) -> np.ndarray:
    """One detector's map of a frame of any size."""
    cell_m = frame.grid.resolution_m * max(1, max(frame.grid.shape) / _SIDE)
    return resize(DETECTORS[name](frame.resampled(cell_m)), frame.grid.shape) * frame.valid


def fused(frame: Frame) -> np.ndarray:
    """High where any two of the detectors agree."""
    maps = np.sort([detect(frame, name) for name in DETECTORS], axis=0)
    return np.sqrt(maps[-1] * maps[-2])


def _level(frame: Frame) -> np.ndarray:
    return np.log(np.maximum(frame.amplitude, _DARKEST))


def _grey(frame: Frame) -> np.ndarray:
    amplitude = np.where(frame.valid, frame.amplitude, np.float32(1))
    return to_grey(amplitude, np.ones_like(frame.valid)).astype(np.float32)


def _to_one(values: np.ndarray) -> np.ndarray:
    return values / max(float(values.max()), 1e-9)


def _smoothed(saliency: np.ndarray, frame: Frame) -> np.ndarray:
    smooth = blur(_to_one(saliency), max(frame.grid.shape) / _MAP_RADII_A_SIDE)
    return _standing_out(smooth, frame, _LEAST_SPREAD)


def _standing_out(values: np.ndarray, frame: Frame, least_spread: float) -> np.ndarray:
    """0.5 at `_SALIENT_SPREADS` above the seabed, which is taken from the lower values."""
    low = middle = 0
    if frame.valid.any():
        low, middle = np.percentile(values[frame.valid], _SEABED_PERCENTILES)
    spreads = (values - middle) / max(middle - low, least_spread)
    return expit(spreads - _SALIENT_SPREADS).astype(np.float32)
