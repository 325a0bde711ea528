"""What the saliency network is shown of a pass. Training uses the same function."""

import cv2
import numpy as np

from sonar_core.filters import resize
from sonar_core.frame import Frame
from sonar_perception.geohazard.channels import intensity

CHANNELS = ["intensity", "aspect_east", "aspect_north", "coverage"]
SINGLE_LOOK = 0.05
"""The coverage of a picture that does not say: a side-scan or SAS image."""


def network_input(frame: Frame) -> np.ndarray:
    """(4, rows, columns) float32, all 0 where there is no data.

    Hue and saturation are given as a vector, which turns with the picture and has no seam at red.
    """
    shape = frame.grid.shape
    channels = np.zeros((len(CHANNELS), *shape), np.float32)
    channels[0] = intensity(frame.amplitude, frame.valid, limit=5) * 0.7
    channels[3] = 1.0 if "colour" in frame.layers else SINGLE_LOOK
    if "colour" in frame.layers:
        colour = frame.layers["colour"]
        colour = resize(
            colour, (min(len(colour), 3 * shape[0]), min(colour.shape[1], 3 * shape[1]))
        )
        hue, lightness, saturation = cv2.split(
            cv2.cvtColor(colour[..., :3] / np.float32(255), cv2.COLOR_RGB2HLS)
        )
        strength = 2 * saturation * np.minimum(10 * lightness, 1)
        channels[1:3] = [
            resize(each, shape)
            for each in cv2.polarToCart(strength, 360 - hue, angleInDegrees=True)
        ]
    if "coverage" in frame.layers:
        channels[3] = resize(frame.layers["coverage"], shape)
    return channels * frame.valid
