"""What alignment compares of two passes, and the warp between them."""

from collections.abc import Callable

import cv2
import numpy as np

from sonar_core.filters import blur, masked_blur

Detail = Callable[[np.ndarray, np.ndarray], np.ndarray]
_DARKEST = np.float32(0.05)
_SPECKLE_CELLS, _SLOPE_CELLS, _BROAD_CELLS, _CONTRAST_CELLS = 0.7, 0.8, 5, 8
"""The radii of blurs."""
_SIGMAS_A_DEVIATION = 1.25
"""A Gaussian's standard deviation, against its mean absolute one."""
_MAX_SIGMAS = 2.5


def shading(amplitude: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """(rows, columns) float32 log amplitude, and exactly 0 without data.

    The bright disc at the centre of a pass moves with the circle, so broad shapes are left out.
    """
    valid = cv2.erode(valid.view(np.uint8), None) > 0  # Resampling dims the cells along an edge.
    level = cv2.log(np.maximum(amplitude, _DARKEST))
    return blur((level - masked_blur(level, valid, _BROAD_CELLS)) * valid, _SPECKLE_CELLS) * valid


def edges(amplitude: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """Where the shading changes. Light and shade swap between opposite arcs, but these stay."""
    fine = shading(amplitude, valid)
    valid = cv2.erode((fine != 0).view(np.uint8), None) > 0
    smooth = blur(fine, _SLOPE_CELLS)
    slopes = (cv2.Sobel(smooth, -1, *axis, ksize=1) for axis in ((1, 0), (0, 1)))
    steepness = blur(cv2.magnitude(*slopes) / 2, _SPECKLE_CELLS)
    return (steepness - masked_blur(steepness, valid, _BROAD_CELLS)) * valid


def texture(amplitude: np.ndarray, valid: np.ndarray, detail: Detail = shading) -> np.ndarray:
    """The detail at even contrast, so that the seabed counts as much as a bright target."""
    fine = detail(amplitude, valid)
    deviation = masked_blur(np.abs(fine), fine != 0, _CONTRAST_CELLS)
    contrast = _SIGMAS_A_DEVIATION * deviation + np.float32(1e-3)
    return np.clip(fine / contrast, -_MAX_SIGMAS, _MAX_SIGMAS)


def warped(image: np.ndarray, flow: np.ndarray) -> np.ndarray:
    """`image` at p + flow, for each cell p of (rows, columns, 2) `flow`. Zero outside it."""
    return cv2.remap(image, cells(flow.shape[:2]) + flow, None, cv2.INTER_LINEAR)


def cells(shape: tuple[int, ...]) -> np.ndarray:
    """(rows, columns, 2) float32: each cell's column and row."""
    places = np.empty((*shape, 2), np.float32)
    places[..., 0], places[..., 1] = np.arange(shape[1]), np.arange(shape[0])[:, None]
    return places
