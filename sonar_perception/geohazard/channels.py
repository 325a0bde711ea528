"""What a network is shown of a frame. Training uses the same functions."""

from collections.abc import Sequence

import cv2
import numpy as np

from sonar_core.errors import InputError
from sonar_core.filters import blur, masked_blur, resize
from sonar_core.frame import Frame

SHIPPED = ["amplitude", "look", "scale"]
"""The shipped network's channels. None depends on what else the frame holds."""
DARKEST, LEVEL_GAIN, LIMIT = 0.03, 1.5, 3.0
MIDDLE_CELL_M = 0.1


def network_input(frame: Frame, channels: Sequence[str]) -> np.ndarray:
    """(channels, rows, columns) float32, all 0 where there is no data."""
    stacked = np.empty((len(channels), *frame.grid.shape), np.float32)
    for plane, name in zip(stacked, channels, strict=True):
        np.multiply(_channel(frame, name), frame.valid, out=plane)
    return stacked


def intensity(amplitude: np.ndarray, valid: np.ndarray, limit: float = LIMIT) -> np.ndarray:
    """Log amplitude in units of its own spread: linear, gamma and dB pictures then look alike."""
    level = cv2.log(np.maximum(amplitude, np.float32(DARKEST)))
    step = 1 + level.size // 50_000
    sample = level.ravel()[::step][valid.ravel()[::step]]
    low, middle, high = np.percentile(sample, [16, 50, 84]).tolist() if len(sample) else (0, 0, 0)
    level -= middle
    level *= 1 / max(high - low, 0.03)
    return np.clip(level, -limit, limit, out=level)


def amplitude_level(amplitude: np.ndarray) -> np.ndarray:
    """Log amplitude as it is, which tells a frame full of rock from a frame of plain speckle."""
    level = cv2.log(np.maximum(amplitude, np.float32(DARKEST)))
    level *= LEVEL_GAIN
    return np.clip(level, -LIMIT, LIMIT, out=level)


def scale(resolution_m: float) -> np.float32:
    return np.float32(np.clip(np.log(resolution_m / MIDDLE_CELL_M) / 2, -1, 1))


def _channel(frame: Frame, name: str) -> np.ndarray | np.float32:
    match name:
        case "intensity":
            return intensity(frame.amplitude, frame.valid)
        case "amplitude":
            return amplitude_level(frame.amplitude)
        case "linear_amplitude":
            return 1.3 * (np.minimum(frame.amplitude, 5) - 1)
        case "blurred_intensity":
            return blur(intensity(frame.amplitude, frame.valid) * frame.valid, 1.0)
        case "look":
            return frame.look()
        case "scale":
            return scale(frame.grid.resolution_m)
    if name not in frame.layers:
        raise InputError(f"has no {name}, which this model needs")
    layer = frame.layers[name].astype(np.float32)
    known = np.isfinite(layer)
    layer = np.where(known, layer, np.float32(0))
    if name == "bathymetry":
        # Only relief says anything: the depth itself, and a steady slope, do not.
        cell_m = frame.grid.resolution_m * frame.grid.shape[1] / layer.shape[1]
        layer -= masked_blur(layer, known, max(1.0, 2.0 / cell_m))
    return resize(np.arcsinh(10 * layer) * known, frame.grid.shape)
