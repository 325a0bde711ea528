"""Two passes from one picture: a known smooth warp, and fresh speckle on each."""

import math

import cv2
import numpy as np

from sonar_sim.acoustics import speckle


def random_flow(
    rng: np.random.Generator, side: int, shift: float, turn: float, bend: float
) -> np.ndarray:
    """(side, side, 2). The three are standard deviations: in cells, radians and cells."""
    angle = rng.normal(0, turn)
    places = np.indices((side, side), np.float32)[::-1].transpose(1, 2, 0) - side / 2
    turning = np.array(
        [[math.cos(angle) - 1, math.sin(angle)], [-math.sin(angle), math.cos(angle) - 1]]
    )
    knots = rng.normal(0, bend, (4, 4, 2)).astype(np.float32)
    smooth = cv2.resize(knots, (side, side), interpolation=cv2.INTER_CUBIC)
    return (places @ turning + smooth + rng.normal(0, shift, 2)).astype(np.float32)


def pair(image: np.ndarray, flow: np.ndarray, rng: np.random.Generator, looks: int) -> np.ndarray:
    """(2, side, side) amplitudes, 0 outside `image`. The first's p is the second's p + flow."""
    side = len(flow)
    top, left = (int(rng.integers(max(each - side, 0) + 1)) for each in image.shape)
    places = np.indices((side, side), np.float32)[::-1].transpose(1, 2, 0) + np.array(
        [left, top], np.float32
    )
    views = (
        cv2.remap(image, np.ascontiguousarray(at), None, cv2.INTER_LINEAR)
        for at in (places + flow, places)
    )
    return np.array(
        [each * np.sqrt(speckle(rng, (side, side), looks, (0.3, 0.3))) for each in views]
    )
