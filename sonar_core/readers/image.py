"""Image files to arrays."""

import warnings
from pathlib import Path

import numpy as np
from PIL import Image, UnidentifiedImageError

from sonar_core.amplitude import to_amplitude
from sonar_core.errors import InputError, reading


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
        grey = (colour @ np.array([299, 587, 114], np.float32)) / 1000
    if grey.dtype.kind == "f":
        grey = np.where(missing, np.nan, grey)
    amplitude = to_amplitude(grey, decibels)
    amplitude[missing] = np.nan
    return amplitude
