"""Image files to arrays."""

import warnings
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, UnidentifiedImageError

from sonar_core.amplitude import to_amplitude
from sonar_core.errors import InputError, reading
from sonar_core.filters import resize

_LUMINANCE = np.array([299, 587, 114], np.float32)
BORDER_ROWS = 9
"""A border is at least this long, so a pixel's result depends on the rows this near it."""
_BORDER = np.ones((BORDER_ROWS, 3), np.uint8)


def read_image(path: Path, palette_indices: bool = False) -> np.ndarray:
    """(rows, columns) as stored, or (rows, columns, 4) RGBA for colour, palette or alpha."""
    failures = (ValueError, SyntaxError, Image.DecompressionBombError)
    with reading(path, *failures), warnings.catch_warnings(action="ignore"):
        try:
            image = Image.open(path)
        except UnidentifiedImageError:
            raise InputError("not an image, or a damaged one") from None
        with image:
            plain = image.mode in ("L", "F") or image.mode.startswith("I")
            # An optimised palette may be in any order, but then black is still the background.
            plain |= palette_indices and image.mode == "P" and not _has_black(image)
            return np.asarray(image if plain else image.convert("RGBA"))


def _has_black(image: Image.Image) -> bool:
    return bool((np.asarray(image.convert("RGB")).max(axis=2) == 0).any())


def brightness(
    pixels: np.ndarray, nodata: float | None = None, decibels: bool = False
) -> np.ndarray:
    """(rows, columns) amplitude, NaN without data. False colour is taken by its luminance."""
    if pixels.ndim == 2:
        missing, grey = pixels == nodata, pixels
    else:
        colour = pixels[..., :3]
        missing = (colour == nodata).all(axis=2) | (pixels[..., 3:] == 0).any(axis=2)
        grey = (colour @ _LUMINANCE) / 1000
    if nodata is None and not decibels:
        missing |= _border(grey, np.iinfo(pixels.dtype).max if pixels.dtype.kind == "u" else 0)
    if grey.dtype.kind == "f":
        grey = np.where(missing, np.nan, grey)
    amplitude = to_amplitude(grey, decibels)
    amplitude[missing] = np.nan
    return amplitude


def is_false_colour(pixels: np.ndarray) -> bool:
    """Whether the colour is only a palette for one value, and says nothing of aspect.

    JPEG smears a palette until it looks like a narrow arc's one hue. The usual palettes are amber
    or pale, so only those are then taken for one.
    """
    step = 1 + int(np.sqrt(pixels[..., 0].size) / 400)
    colour = np.ascontiguousarray(pixels[::step, ::step, :3])
    smooth = resize(colour, (-(-len(colour) // 4), -(-colour.shape[1] // 4)))
    hue, saturation, _ = cv2.cvtColor(np.array([[cv2.mean(smooth)[:3]]], "f4"), cv2.COLOR_RGB2HSV)[
        0, 0
    ]
    return _scatter(colour) < 0.02 or (
        (10 < hue < 65 or saturation < 0.3) and _scatter(smooth) < 0.25
    )


def _scatter(colour: np.ndarray) -> float:
    """How much pixels of one brightness differ in colour, against how coloured they are."""
    rows = colour.reshape(-1, 3).astype(np.float32)
    ranked = rows[np.argsort(rows @ _LUMINANCE, kind="stable")]
    chroma = ranked - ranked.mean(axis=1, keepdims=True)
    return float(np.abs(np.diff(chroma, axis=0)).sum() / (np.abs(chroma).sum() + 10 * len(rows)))


def _border(grey: np.ndarray, white: float) -> np.ndarray:
    """Pure black or white from the left or right edge, in blocks that speckle never makes."""
    border = np.zeros(grey.shape, bool)
    for value in {0, white}:
        for side in (np.s_[:, :], np.s_[:, ::-1]):
            if np.count_nonzero(grey[side][:, 0] == value):
                border[side] |= np.logical_and.accumulate(grey[side] == value, axis=1)
    if border.any():
        whole_rows = border.all(axis=1, keepdims=True)
        border = whole_rows | (cv2.morphologyEx(border.view(np.uint8), cv2.MORPH_OPEN, _BORDER) > 0)
    return border
