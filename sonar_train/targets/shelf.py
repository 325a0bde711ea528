"""Pictures of any size, kept on the training device, from which crops are cut there."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
import torch

from sonar_train.loop import DEVICE
from sonar_train.targets.picture import LOWEST, STEP, Known, Picture, Plane

_LEVELS = 4
"""Each is half the size of the last. A crop that shrinks a picture reads the nearest one."""


class Entry(NamedTuple):
    size: tuple[int, int]
    """Columns and rows."""
    outlines: np.ndarray
    known: Known
    is_circular: bool
    levels: np.ndarray
    """(_LEVELS, 3): where each starts on the shelf, and its columns and rows."""


def on_device(values: np.ndarray) -> torch.Tensor:
    """Without waiting for the work that the device already has."""
    is_float = values.dtype.kind == "f"
    tensor = torch.from_numpy(np.ascontiguousarray(values, np.float32 if is_float else None))
    return tensor.to(DEVICE, non_blocking=True)


class Shelf:
    """A pixel's eight bytes are stored as one integer, so that one look-up fetches them all."""

    def __init__(self) -> None:
        self._pixels = torch.zeros(0, dtype=torch.int64, device=DEVICE)
        self._used = 0
        self._lowest, self._step = (on_device(each)[:, None, None] for each in (LOWEST, STEP))

    def add(self, picture: Picture) -> Entry:
        images = [picture.planes]
        for _ in range(_LEVELS - 1):
            rows, columns = (max(side // 2, 2) for side in images[-1].shape[:2])
            halves = (images[-1][..., :4], images[-1][..., 4:])
            shrunk = [cv2.resize(e, (columns, rows), interpolation=cv2.INTER_AREA) for e in halves]
            images.append(np.dstack(shrunk))
        shapes = np.array([each.shape[1::-1] for each in images])
        counts = shapes.prod(axis=1)
        starts = self._used + np.cumsum(counts) - counts
        self._append(np.concatenate([each.ravel() for each in images]).view(np.int64))
        is_circular = bool(picture.planes[..., Plane.CIRCLE_SHARE].any())
        size = picture.planes.shape[1], picture.planes.shape[0]
        return Entry(size, picture.outlines, picture.known, is_circular, np.c_[starts, shapes])

    def cut(self, entries: Sequence[Entry], to_crop: np.ndarray, side: int) -> torch.Tensor:
        """(crops, Plane, side, side). `to_crop` is (crops, 2, 3), from pixels to the crop's cells.

        Beyond its picture a crop is not valid.
        """
        places, start, size = self._places(entries, to_crop, side)
        is_inside = ((places >= 0) & (places <= size)).all(1)
        planes = self._between(places, start, size, len(Plane))
        planes[:, Plane.VALID] *= is_inside
        planes[:, Plane.MASK] *= is_inside
        return planes

    def cut_mirrored(
        self, entries: Sequence[Entry], to_crop: np.ndarray, side: int
    ) -> torch.Tensor:
        """(crops, side, side): only the root of amplitude, mirrored at the picture's edges."""
        places, start, size = self._places(entries, to_crop, side)
        places = size - (places % (2 * size) - size).abs()
        return self._between(places, start, size, 1)[:, Plane.ROOT_AMPLITUDE]

    def _places(
        self, entries: Sequence[Entry], to_crop: np.ndarray, side: int
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """Each cell's x and y in the level that suits its crop, and that level's start and size."""
        axes = np.linalg.inv(to_crop[..., :2])
        pixels_a_cell = np.sqrt(np.abs(np.linalg.det(axes)))
        depth = np.round(np.log2(pixels_a_cell)).clip(0, _LEVELS - 1).astype(int)
        levels = np.array([each.levels[own] for each, own in zip(entries, depth, strict=True)])
        axes *= (levels[:, 1:] / [each.size for each in entries])[..., None]
        to_level = on_device(np.dstack([axes, -axes @ to_crop[..., 2:]]))[..., None, None]

        middles = torch.arange(side, device=DEVICE) + 0.5
        places = (
            to_level[:, :, 0] * middles + to_level[:, :, 1] * middles[:, None] + to_level[:, :, 2]
        )
        start, size = on_device(levels)[..., None, None].split([1, 2], 1)
        return places, start[:, 0], size

    def _between(
        self, places: torch.Tensor, start: torch.Tensor, size: torch.Tensor, planes: int
    ) -> torch.Tensor:
        """The first `planes`, bilinear. `places` is (crops, 2, side, side), x then y."""
        places = torch.minimum((places - 0.5).clamp_min(0), size - 1.001)
        corner = places.floor()
        right, down = (places - corner).split(1, 1)
        columns = size[:, 0]
        index = start + corner[:, 1].long() * columns + corner[:, 0].long()

        def at(own: torch.Tensor) -> torch.Tensor:
            levels = self._pixels.take(own)[..., None].view(torch.uint8)[..., :planes]
            return levels.permute(0, 3, 1, 2).contiguous().float()

        upper = at(index).lerp_(at(index + 1), right)
        lower = at(index + columns).lerp_(at(index + columns + 1), right)
        return upper.lerp_(lower, down).mul_(self._step[:planes]).add_(self._lowest[:planes])

    def _append(self, pixels: np.ndarray) -> None:
        needed = self._used + len(pixels)
        if needed > len(self._pixels):
            larger = self._pixels.new_empty(3 * needed // 2)
            larger[: self._used] = self._pixels[: self._used]
            self._pixels = larger
        self._pixels[self._used : needed].copy_(torch.from_numpy(pixels), non_blocking=True)
        self._used = needed
