"""Between recorded values, linear amplitude and grey levels."""

import cv2
import numpy as np

from sonar_core.filters import masked_blur

_WHITE, _GAMMA = 3.2, 0.7


def to_amplitude(values: np.ndarray, decibels: bool = False) -> np.ndarray:
    """float32. Signed samples are a waveform; mostly negative floats can only be in dB."""
    if np.iscomplexobj(values):
        return np.abs(values).astype(np.float32)
    amplitude = values.astype(np.float32, order="C")
    if values.dtype.kind == "u" and not decibels:
        return amplitude
    if values.dtype.kind == "f":
        if not decibels and amplitude.size and amplitude.min() >= 0 and amplitude.max() < np.inf:
            return amplitude
        amplitude[np.isinf(amplitude)] = np.nan
        decibels |= bool(np.count_nonzero(amplitude < 0) > 3 * np.count_nonzero(amplitude > 0))
    return 10 ** (np.minimum(amplitude, 500) / 20) if decibels else np.abs(amplitude)


def level(amplitude: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """Scaled so that typical seabed is 1, and 0 where not valid."""
    step = max(1, int(np.sqrt(amplitude.size) / 500))
    sample = amplitude[::step, ::step][valid[::step, ::step]]
    lit = sample[sample > 0]
    levelled = np.zeros(amplitude.shape, np.float32)
    return np.divide(amplitude, np.median(lit) if len(lit) else 1, out=levelled, where=valid)


def contrast(amplitude: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """(rows, columns): the local spread of log amplitude. Single-look speckle has about 0.6."""
    logs = cv2.log(np.maximum(amplitude, np.float32(0.1)))
    return 1.25 * masked_blur(np.abs(logs - masked_blur(logs, valid, 6)), valid, 6)


def to_grey(amplitude: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """uint8 for the eye. 0 is kept for no data."""
    shares = amplitude * np.float32(1 / _WHITE)
    grey = cv2.convertScaleAbs(cv2.pow(shares, _GAMMA, shares), alpha=254, beta=1)
    return np.multiply(grey, valid, out=grey)


def from_grey(grey: np.ndarray) -> np.ndarray:
    return _WHITE * cv2.pow(np.maximum(grey.astype(np.float32) - 1, 0) / 254, 1 / _GAMMA)
