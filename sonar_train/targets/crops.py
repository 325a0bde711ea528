"""Augmented crops for the target network, each at one of the scales that it may meet."""

from typing import NamedTuple

import cv2
import numpy as np

from sonar_core.filters import blur, masked_resize
from sonar_perception.targets.view import (
    LARGEST_CELLS,
    OUTPUT_CELLS,
    SMALLEST_CELLS,
    network_input,
)
from sonar_sim.backgrounds import random_coverage
from sonar_sim.scenes import log_uniform
from sonar_train.loop import Batch
from sonar_train.targets.pictures import Library, Picture

SIDE, BATCH, MAX_BOXES = 192, 16, 4
_SHARES = (0.5, 0.17, 0.09, 0.24)
"""Of the crops, in the order of the library's fields."""
_TOO_CLOSE = 0.1
"""The share of targets that are shown too large, as the finer views show their parts."""
_ON_SEABED = 0.55
"""The share of pictures that are set in other seabed, as in a long line, and not in no data."""


class _Crop(NamedTuple):
    amplitude: np.ndarray
    boxes: np.ndarray
    mask: np.ndarray
    """0 or 1, or -1 all over where only boxes are known."""


def batch(library: Library, rng: np.random.Generator) -> Batch:
    """The input; (crops, MAX_BOXES, 4) boxes, padded with zeros; and the masks, as the output."""
    shares = np.array([share * bool(own) for share, own in zip(_SHARES, library, strict=True)])
    inputs, boxes, masks = [], np.zeros((BATCH, MAX_BOXES, 4), np.float32), []
    for index, kind in enumerate(rng.choice(len(shares), BATCH, p=shares / shares.sum())):
        crop = _placed(_drawn(library[kind], rng), rng)
        amplitude = crop.amplitude
        if rng.random() < _ON_SEABED:
            amplitude = _set_in(amplitude, _seabed(library, rng), rng)
        valid = ~np.isnan(amplitude) & _coverage(rng, has_target=bool(len(crop.boxes)))
        inputs.append(network_input(_as_another_sonar(np.nan_to_num(amplitude), rng), valid))
        boxes[index, : len(crop.boxes)] = crop.boxes[:MAX_BOXES]
        masks.append(
            cv2.resize(crop.mask, (SIDE // OUTPUT_CELLS,) * 2, interpolation=cv2.INTER_AREA)
        )
    return np.array(inputs), boxes, np.array(masks)


def _drawn(pictures: list[Picture], rng: np.random.Generator) -> Picture:
    return pictures[int(rng.integers(len(pictures)))]


def _placed(picture: Picture, rng: np.random.Generator, fills: bool = False) -> _Crop:
    """Scaled, turned and shifted into a crop. With `fills`, it is mirrored to fill that."""
    size = np.array(picture.amplitude.shape[::-1], float)
    scale, centre, room = _view(picture, size, rng)
    stretch = np.exp(rng.normal(0, 0.12 if len(picture.boxes) else 0.25, 2))
    shrunk = np.maximum(np.round(size * np.minimum(scale * stretch, 1)), 2).astype(int)
    known = ~np.isnan(picture.amplitude)
    amplitude, known = masked_resize(picture.amplitude, known, (shrunk[1], shrunk[0]))
    amplitude[~known] = np.nan

    # Turning a box would loosen it, so only pictures with a mask or without a target turn freely.
    turns_freely = (picture.mask is not None or not len(picture.boxes)) and rng.random() < 0.4
    angle = rng.integers(4) * np.pi / 2 + (rng.uniform(-1, 1) if turns_freely else 0)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    axes = turn * scale * stretch * (rng.choice([-1, 1]), 1)
    shift = SIDE / 2 + rng.uniform(-room, room, 2) - axes @ centre

    def warped(image: np.ndarray, outside: float) -> np.ndarray:
        own = axes * size / image.shape[::-1]
        matrix = np.c_[own, shift + own @ (0.5, 0.5) - 0.5]
        border = cv2.BORDER_REFLECT if fills else cv2.BORDER_CONSTANT
        return cv2.warpAffine(image, matrix, (SIDE, SIDE), borderMode=border, borderValue=outside)

    corners = picture.boxes.reshape(-1, 2, 2) @ axes.T + shift
    boxes = np.c_[corners.min(axis=1), corners.max(axis=1)]
    mask = np.full((SIDE, SIDE), -1 if len(boxes) else 0, np.float32)
    if picture.mask is not None and len(boxes):
        mask = warped(picture.mask.astype(np.float32), 0)
        points = (np.argwhere(picture.mask)[:, ::-1] + 0.5) @ axes.T + shift
        boxes = np.r_[points.min(axis=0) - 1, points.max(axis=0) + 1][None]
    return _Crop(warped(amplitude, np.nan), boxes, mask)


def _view(
    picture: Picture, size: np.ndarray, rng: np.random.Generator
) -> tuple[float, np.ndarray, float]:
    """Cells to a pixel, the pixel to look at, and how far from the middle that may lie."""
    if not len(picture.boxes):
        scale = log_uniform(rng, 70, 420) / min(float(size.max()), 1000)
        spare = np.maximum(size - SIDE / scale, 0) / 2
        return scale, size / 2 + rng.uniform(-spare, spare), SIDE / 8
    low, high = picture.boxes[int(rng.integers(len(picture.boxes)))].reshape(2, 2)
    longest = float((high - low).max())
    if rng.random() < _TOO_CLOSE and longest > LARGEST_CELLS:
        scale = min(log_uniform(rng, 1.5, 3) * LARGEST_CELLS / longest, 1.5)
        return scale, rng.uniform(low, high), SIDE / 4
    cells = min(
        SMALLEST_CELLS * (LARGEST_CELLS / SMALLEST_CELLS) ** rng.beta(1.6, 1.1), 2 * longest
    )
    return cells / longest, (low + high) / 2, max(SIDE - cells, 0) / 2


def _seabed(library: Library, rng: np.random.Generator) -> np.ndarray:
    is_real = library.real_seabed and rng.random() < 0.6
    picture = _drawn(library.real_seabed if is_real else library.simulated_seabed, rng)
    return _placed(picture, rng, fills=True).amplitude ** np.float32(rng.uniform(0.2, 1))


def _set_in(amplitude: np.ndarray, seabed: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    known = ~np.isnan(amplitude)
    share = np.clip(2 * blur(known.astype(np.float32), rng.uniform(1, 6)) - 1, 0, 1) * known
    return np.where(
        share > 0.999, amplitude, share * np.nan_to_num(amplitude) + (1 - share) * seabed
    )


def _coverage(rng: np.random.Generator, has_target: bool) -> np.ndarray:
    """A gap at nadir, or, where no target would be hidden, ragged edges and narrow strips."""
    rows, columns = np.indices((SIDE, SIDE), np.float32)
    across = (rows + rng.normal(0, 0.1) * columns).transpose(rng.permutation(2))
    off = np.abs(across - rng.uniform(0, SIDE))
    valid = off > log_uniform(rng, 1, 5) if rng.random() < 0.25 else np.ones((SIDE, SIDE), bool)
    if not has_target and rng.random() < 0.5:
        valid &= random_coverage(rng, SIDE) if rng.random() < 0.6 else off < log_uniform(rng, 8, 70)
    return valid


def _as_another_sonar(amplitude: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """With other contrast, sharpness, speckle, shadow depth and stripes."""
    if rng.random() < 0.2:
        amplitude = blur(amplitude, *rng.uniform(0.4, 1.3, 2))
    if rng.random() < 0.3:  # Multipath and noise fill the shadows.
        floor = np.float32(rng.uniform(0.2, 1.2))
        amplitude = np.hypot(amplitude, floor) / np.hypot(1, floor)
    logs = np.log(np.maximum(amplitude, 1e-3)) * np.float32(np.exp(rng.normal(0, 0.3)))
    if rng.random() < 0.4:
        logs += rng.standard_normal(logs.shape, np.float32) * np.float32(rng.uniform(0, 0.3))
    if rng.random() < 0.25:
        stripes = blur(rng.standard_normal((1, SIDE), np.float32), log_uniform(rng, 0.5, 4))
        logs += (stripes * np.float32(rng.uniform(0, 0.4))).transpose(rng.permutation(2))
    return np.exp(logs + np.float32(rng.normal(0, 0.15)), dtype=np.float32)
