"""Image filters that leave out cells with no data."""

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d


def blur(image: np.ndarray, sigma: float, sigma_rows: float | None = None) -> np.ndarray:
    """A Gaussian. Wide ones are approximated by boxes, whose cost does not grow with width."""
    sigmas = (sigma, sigma if sigma_rows is None else sigma_rows)
    if max(sigmas) <= 3:
        size = tuple(2 * int(np.ceil(2.5 * each)) + 1 for each in sigmas)
        return cv2.GaussianBlur(image, size, sigmaX=sigmas[0], sigmaY=sigmas[1])
    size = tuple(2 * round((np.sqrt(6 * each**2 + 1) - 1) / 2) + 1 for each in sigmas)
    return cv2.blur(cv2.blur(image, size), size)


def masked_blur(
    image: np.ndarray, valid: np.ndarray, sigma: float, sigma_rows: float | None = None
) -> np.ndarray:
    """The local mean of the valid cells."""
    weight = valid.astype(np.float32)
    total, weight = blur(image * weight, sigma, sigma_rows), blur(weight, sigma, sigma_rows)
    return np.divide(total, np.maximum(weight, 1e-4, out=weight), out=total)


def resize(image: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Average along an axis that shrinks, and interpolate along one that grows."""
    shrunk = tuple(min(pair) for pair in zip(shape, image.shape, strict=False))
    if shrunk != image.shape[:2]:
        image = cv2.resize(image, shrunk[::-1], interpolation=cv2.INTER_AREA)
    if shrunk != shape:
        image = cv2.resize(image, shape[::-1], interpolation=cv2.INTER_LINEAR)
    return image


def masked_resize(
    image: np.ndarray, valid: np.ndarray, shape: tuple[int, int]
) -> tuple[np.ndarray, np.ndarray]:
    """The image and its validity at another size. The image is 0 where it is not valid."""
    weight = resize(valid.astype(np.float32), shape)
    total = resize(np.where(valid, image, np.float32(0)), shape)
    seen = weight > 0.5
    return total * seen / np.maximum(weight, 0.5), seen


def look_up(image: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """A float32 image between its cells. NaN outside it, and where a coordinate is NaN."""
    outside = -2
    columns, rows = (
        cv2.patchNaNs(np.array(each, np.float32, order="C"), outside) for each in (columns, rows)
    )
    return cv2.remap(image, columns, rows, cv2.INTER_LINEAR, borderValue=np.nan)


def column_quantile(values: np.ndarray, share: float) -> np.ndarray:
    """`np.nanquantile` down the columns, without its Python loop. NaN for an empty column."""
    ordered = np.sort(values, axis=0)
    position = share * np.maximum(np.count_nonzero(~np.isnan(values), axis=0) - 1, 0)
    columns = np.arange(values.shape[1])
    below, above = np.floor(position).astype(int), np.ceil(position).astype(int)
    return (ordered[below, columns] + ordered[above, columns]) / 2


def row_means(values: np.ndarray, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct `keys`, which are in order, and the mean of each one's rows, without NaNs."""
    distinct, starts = np.unique(keys, return_index=True)
    known = ~np.isnan(values)
    total = np.add.reduceat(np.where(known, values, np.float32(0)), starts, axis=0)
    count = np.add.reduceat(known, starts, axis=0, dtype=np.float32)
    return distinct, total / np.where(count > 0, count, np.float32(np.nan))


def column_means(values: np.ndarray, columns: int) -> np.ndarray:
    """The rows at that width, NaN where they were mostly NaN."""
    mean, seen = masked_resize(values, ~np.isnan(values), (len(values), columns))
    return np.where(seen, mean, np.float32(np.nan))


def fill_gaps(values: np.ndarray) -> np.ndarray:
    """A series with its NaNs interpolated. Unchanged if it has no numbers at all."""
    known = np.flatnonzero(~np.isnan(values))
    return np.interp(np.arange(len(values)), known, values[known]) if len(known) else values


def smooth_series(values: np.ndarray, sigma: float) -> np.ndarray:
    """A Gaussian down the first axis that keeps a steady slope, right up to the ends."""
    pad = int(4 * sigma) + 1
    widths = [(pad, pad)] + [(0, 0)] * (values.ndim - 1)
    padded = np.pad(values, widths, mode="reflect", reflect_type="odd")
    return gaussian_filter1d(padded, sigma, axis=0)[pad:-pad]
