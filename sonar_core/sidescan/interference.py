"""Takes out the pulses that another pinger or a modem puts into the pings."""

import cv2
import numpy as np

REACH_PINGS = 1
"""A ping's result depends on this many pings before it, and as many after it."""

_PULSE_SAMPLES = 5
"""A pulse lasts at least this long. The glint of a stone that only one ping hits is shorter."""
_LOUDER = 2.5
"""How many times its neighbours' amplitude every sample of a pulse has."""
_SKIRT_LOUDER = 1.5
"""The same for its rise and fall, and for the samples in it that speckle has weakened."""
_SKIRT_PULSES = 3
"""Those lie within so many half lengths of the shortest pulse from its loud samples."""


def without_interference(echoes: np.ndarray) -> np.ndarray:
    """`echoes` is (pings, samples) float32 linear amplitude in ping order, NaN without data.

    The beam is wider than the step between pings, so whatever lies on the seabed shows in
    neighbouring pings too. A foreign pulse is long in range and shows in one ping only. It is
    replaced by the mean of the two neighbours, and every other sample is unchanged. A sample
    that lacks either neighbour is judged by the other.
    """
    if len(echoes) < 2:
        return echoes
    pulse = np.ones((1, _PULSE_SAMPLES), np.uint8)
    heard = cv2.patchNaNs(echoes.copy(), 0)
    level = cv2.blur(heard, (2 * _PULSE_SAMPLES - 1, 1))
    beside = np.maximum(*_neighbours(level))
    beside[beside <= 0] = np.inf
    cores = cv2.erode((heard > _LOUDER * beside).view(np.uint8), pulse, borderValue=0)
    if not cores.any():
        return echoes
    near = cv2.dilate(cores, pulse, iterations=_SKIRT_PULSES).view(bool)
    foreign = near & (heard > _SKIRT_LOUDER * beside)
    before, after = _neighbours(echoes)
    mean = (np.fmin(before, after) + np.fmax(before, after)) / 2
    return np.where(foreign, mean, echoes)


def _neighbours(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The row before each row, and the row after it. The end rows have one neighbour twice."""
    padded = np.pad(rows, ((1, 1), (0, 0)), mode="reflect")
    return padded[:-2], padded[2:]
