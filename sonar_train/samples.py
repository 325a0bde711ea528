"""Frames as a network sees them, with their labels."""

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
_EVERYTHING = 0.999
"""As the share of cells that the masks mark."""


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
    unlabelled = _EvenlySpread()
    for done, item in enumerate(items, 1):
        source = open_source(item.path, config)
        mask = _mask_of(item, source)
        with reading(item.path):
            for frame in with_seabed(frames, source):
                if mask is not None and frame.valid.any():
                    truth = _laid_on(frame, mask, source)
                    labelled.append(_sample(item, frame, channels(frame), truth))
                elif mask is None and unlabelled.wants_next() and frame.valid.any():
                    truth = np.zeros(frame.grid.shape)
                    unlabelled.add(_sample(item, frame, channels(frame), truth))
        show(done / len(items))
    share = sum(float(each.truth.mean(dtype=float)) for each in labelled) / max(len(labelled), 1)
    if not 0 < share < _EVERYTHING:
        marked = "everything" if share else "nothing"
        raise InputError(f"{items[0].path.parent}: the masks mark {marked}")
    return labelled + unlabelled.samples


class _EvenlySpread:
    """Keeps every frame at first, and every second one of those whenever memory is full."""

    def __init__(self) -> None:
        self.samples: list[Sample] = []
        self._stride, self._seen = 1, 0

    def wants_next(self) -> bool:
        is_wanted = self._seen % self._stride == 0
        self._seen += 1
        return is_wanted

    def add(self, sample: Sample) -> None:
        self.samples.append(sample)
        if len(self.samples) * sample.truth.size > MAX_UNLABELLED_CELLS:
            self.samples = self.samples[::2]
            self._stride *= 2


def _mask_of(item: Item, source: Source) -> np.ndarray | None:
    if not item.mask:
        return None
    if source.pixels is None:
        raise InputError(f"{item.mask}: only an image can have a mask: label the mosaic instead")
    return read_mask(item.mask, source.pixels.shape).astype(np.float32)


def _laid_on(frame: Frame, mask: np.ndarray, source: Source) -> np.ndarray:
    """From the source's pixels to the frame's cells."""
    pixels = source.pixels_under(frame)
    if pixels is None:
        return np.zeros(frame.grid.shape)
    return cv2.warpAffine(
        mask,
        np.linalg.solve(pixels.matrix, frame.grid.matrix())[:2],
        frame.grid.shape[::-1],
        flags=cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR,
        borderMode=cv2.BORDER_REPLICATE,
    )


def _sample(item: Item, frame: Frame, channels: np.ndarray, truth: np.ndarray) -> Sample:
    channels, truth, weight = (each.astype(np.float16) for each in (channels, truth, frame.valid))
    return Sample(item, channels, truth, weight, frame.grid.resolution_m)
