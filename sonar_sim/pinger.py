"""Another pinger or a modem, heard on a clock of its own."""

import numpy as np

PULSE_M, LOUDNESS = 2.0, 10.0
"""A pulse's length in range, and its amplitude against the median echo."""


def pulses(numbers: np.ndarray, samples: int, period: float, length: float) -> np.ndarray:
    """(pings, samples) bool: where pings of these numbers hear a pulse.

    The sonar listens from one ping to the next. The pulses come every `period` pings and last
    `length` samples. Adding a fraction to `numbers` moves them in time.
    """
    time = numbers[:, None] + np.arange(samples) / samples
    return time % period < length / samples
