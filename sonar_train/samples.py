"""Frames as a network sees them, with their labels, and random crops of them."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from sonar_core.config import FrameConfig
from sonar_core.errors import InputError, reading
from sonar_core.frame import Frame
from sonar_core.readers import open_source
from sonar_core.readers.source import Source
from sonar_train.folder import Item, read_mask, shows_no_seabed

MAX_UNLABELLED_CELLS = 1e8


class Sample(NamedTuple):
    item: Item
    channels: np.ndarray
    """(channels, rows, columns) float16."""
    truth: np.ndarray
    """(rows, columns) float16, as is `weight`. Without a mask it is 0 until a teacher labels it."""
    weight: np.ndarray
    resolution_m: float


def with_seabed(frames: Callable[[Source], Iterable[Frame]], source: Source) -> Iterator[Frame]:
    """A blank picture among many is passed over, with a warning."""
    try:
        yield from frames(source)
    except InputError as error:
        if not shows_no_seabed(error):
            raise
        logging.getLogger(__name__).warning("%s: has no usable seabed; left out", source.path)


def read_samples(
    items: Sequence[Item],
    config: FrameConfig,
    frames: Callable[[Source], Iterable[Frame]],
    channels: Callable[[Frame], np.ndarray],
    show: Callable[[float], None],
) -> list[Sample]:
    """Every labelled frame, and as many of the others, evenly spread, as memory allows."""
    labelled: list[Sample] = []
    unlabelled: list[Sample] = []
    stride, seen = 1, 0
    for done, item in enumerate(items):
        source, mask = open_source(item.path, config), None
        if item.mask:
            if source.pixels is None:
                raise InputError(
                    f"{item.mask}: only an image can have a mask: label the mosaic instead"
                )
            mask = read_mask(item.mask, source.pixels.shape).astype(np.float32)
        with reading(item.path):
            for frame in with_seabed(frames, source):
                seen += mask is None
                if not frame.valid.any() or (mask is None and (seen - 1) % stride):
                    continue
                truth = np.zeros(frame.grid.shape)
                if mask is not None and (pixels := source.pixels_under(frame)):
                    warp = np.linalg.solve(pixels.matrix, frame.grid.matrix())[:2]
                    truth = cv2.warpAffine(
                        mask,
                        warp,
                        truth.shape[::-1],
                        flags=cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR,
                        borderMode=cv2.BORDER_REPLICATE,
                    )
                arrays = (each.astype(np.float16) for each in (channels(frame), truth, frame.valid))
                (unlabelled if mask is None else labelled).append(
                    Sample(item, next(arrays), next(arrays), next(arrays), frame.grid.resolution_m)
                )
                if mask is None and len(unlabelled) * truth.size > MAX_UNLABELLED_CELLS:
                    unlabelled, stride = unlabelled[::2], 2 * stride
        show((done + 1) / len(items))
    share = sum(float(each.truth.mean(dtype=float)) for each in labelled) / max(len(labelled), 1)
    if not 0 < share < 0.999:
        raise InputError(
            f"{items[0].path.parent}: the masks mark {'everything' if share else 'nothing'}"
        )
    return labelled + unlabelled


class Crops:
    """Augmented crops. A third lie near a marked cell, since hazards and targets are rare."""

    def __init__(self, samples: Sequence[Sample], shape: tuple[int, int], stride: int) -> None:
        self._samples = samples
        typical = np.median([each.truth.shape for each in samples], axis=0)
        rows, columns = (
            int(-(-min(a, b) // stride) * stride) for a, b in zip(shape, typical, strict=True)
        )
        self.shape = max(rows, 2 * stride), max(columns, 2 * stride)
        sizes = np.array([each.truth.size for each in samples], float)
        marked = np.sqrt([np.count_nonzero(each.truth > 0.5) for each in samples])
        self._odds = np.cumsum(sizes), np.cumsum(marked if marked.any() else sizes)

    def draw(
        self,
        rng: np.random.Generator,
        turn: float = 0.1,
        mirror: float = 0.5,
        enlarge: float = 1.28,
        stretch: float = 1.13,
    ) -> tuple[np.ndarray, np.ndarray]:
        """(channels + 2, rows, columns) with truth and weight last, and its axes, 2 x 2.

        `mirror` is the chance of a flip across the track, which reverses the shadows.
        """
        on_mark = rng.random() < 0.35
        odds = self._odds[on_mark]
        sample = self._samples[np.searchsorted(odds, rng.random() * odds[-1], "right")]
        truth = sample.truth
        scale = np.exp(rng.uniform(-np.log(enlarge), 0.25)) * stretch ** rng.uniform(-1, 1, 2)
        size, room = np.array(self.shape[::-1]), np.array(truth.shape[::-1])
        slack = np.maximum(room - size * scale, 0) / 2 + size / 12
        centre = room / 2 + rng.uniform(-slack, slack)
        if (
            on_mark
            and (room > 1.5 * size).any()
            and len(marks := np.argwhere(truth[::2, ::2] > 0.5))
        ):
            centre = 2 * rng.choice(marks)[::-1] + rng.uniform(-0.4, 0.4, 2) * size
        return cut(sample, self.shape, centre, scale, turn, mirror, rng)


def cut(
    sample: Sample,
    shape: tuple[int, int],
    centre: np.ndarray,
    scale: np.ndarray,
    turn: float,
    mirror: float,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """A crop and its axes, as `Crops.draw` gives them. `centre` and `scale` are x then y."""
    planes = [*sample.channels, sample.truth, sample.weight]
    size, room = np.array(shape[::-1]), np.array(planes[0].shape[::-1])
    angle = rng.uniform(-turn, turn)
    zoom = scale * np.where(rng.random(2) < (0.5, mirror), -1, 1)
    axes = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) * zoom
    reach = np.abs(axes) @ size / 2 + 2
    low = np.clip(centre - reach, 0, room - 1).astype(int)
    high = np.maximum(centre + reach, low).astype(int) + 1
    window = np.s_[low[1] : high[1], low[0] : high[0]]
    warp = np.c_[axes, centre - low - axes @ size / 2]
    # The nearest cell, because interpolation would smooth the speckle that real frames have.
    flags = cv2.WARP_INVERSE_MAP | (cv2.INTER_NEAREST if scale.min() > 0.7 else cv2.INTER_LINEAR)
    parts = (each[window].astype(np.float32) for each in planes)
    return np.array([cv2.warpAffine(each, warp, shape[::-1], flags=flags) for each in parts]), axes
