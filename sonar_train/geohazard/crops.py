"""Random crops of a user's own frames, which stay on the training device."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from sonar_train.geohazard.draws import Draws

PLACES = 30_000
"""So many middles of crops are drawn beforehand. Each is used with new turns, zooms and shifts."""
_MAX_TURN, _MAX_ZOOM, _MAX_STRETCH, _SHIFT_CELLS = 0.1, 1.28, 1.13, 4
_SPLICE_CELLS = 64


class Crop(NamedTuple):
    planes: torch.Tensor
    """(pictures, planes, rows, columns), 0 outside a picture. The last plane is the weight."""
    mirror: torch.Tensor
    """(pictures, 1, 1): -1 where it was flipped across the track, which reverses the shadows."""


class Atlas:
    """Pictures of any sizes, packed cell after cell, so that one look-up cuts a whole batch."""

    def __init__(self, pictures: Sequence[Sequence[np.ndarray]], device: torch.device) -> None:
        """Each picture is a list of (rows, columns) planes."""
        shapes = np.array([each[0].shape for each in pictures])
        starts = np.r_[0, np.cumsum(shapes.prod(axis=1))]
        self._blank = int(starts[-1])
        self._cells = torch.zeros(
            self._blank + 1, len(pictures[0]), dtype=torch.half, device=device
        )
        for planes, start in zip(pictures, starts.tolist(), strict=False):
            cells = np.stack(planes, axis=-1, dtype=np.float16).reshape(-1, len(planes))
            self._cells[start : start + len(cells)] = torch.from_numpy(cells)
        self._layout = torch.from_numpy(np.c_[starts[:-1], shapes]).to(device)
        self.device = device

    def cut(self, places: torch.Tensor, shape: tuple[int, int], mirrored: float) -> Crop:
        """`places` is (pictures, 3): a picture's number, a row and a column."""
        draws = Draws(len(places), self.device)
        number, middle_row, middle_column = places.T[..., None, None]
        start, rows, columns = self._layout[number.flatten().long()].T[..., None, None]
        zoom, mirror = draws.log_uniform(1 / _MAX_ZOOM, _MAX_ZOOM), draws.sign(mirrored)
        down, along = (zoom * draws.log_uniform(1 / _MAX_STRETCH, _MAX_STRETCH) for _ in shape)
        y = (draws.steps(shape[0])[:, None] - shape[0] / 2) * down * mirror
        x = (draws.steps(shape[1]) - shape[1] / 2) * along * draws.sign()
        y, x = (each + draws.uniform(-_SHIFT_CELLS, _SHIFT_CELLS) for each in (y, x))
        turn = draws.uniform(-_MAX_TURN, _MAX_TURN)
        # The nearest cell, because interpolation would smooth the speckle that real frames have.
        row = (middle_row + x * turn.sin() + y * turn.cos()).round().long()
        column = (middle_column + x * turn.cos() - y * turn.sin()).round().long()
        is_inside = (row >= 0) & (row < rows) & (column >= 0) & (column < columns)
        index = torch.where(is_inside, start + row * columns + column, self._blank)
        cells = self._cells.index_select(0, index.flatten()).view(*index.shape, -1)
        return Crop(cells.float().permute(0, 3, 1, 2), mirror)


def spliced(planes: torch.Tensor, share: float) -> torch.Tensor:
    """The first half of some crops, with patches of the second half in a share of them.

    With few masks, a network would otherwise learn each by its layout.
    """
    crops, others = planes.chunk(2)
    pictures, _, rows, columns = crops.shape
    draws = Draws(pictures, crops.device)
    knots = rows // _SPLICE_CELLS + 1, columns // _SPLICE_CELLS + 1
    patches = (4 * draws.smooth_noise(knots, (rows, columns))).clamp(0, 1) * draws.chance(share)
    patches = patches * (crops[:, -1] > 0) * (others[:, -1] > 0)
    return torch.lerp(crops, others, patches[:, None])
