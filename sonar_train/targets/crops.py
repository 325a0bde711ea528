"""Batches of augmented crops for the target network."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional

from sonar_perception.targets import close_view, view
from sonar_train.loop import DEVICE
from sonar_train.targets import appearance, placement
from sonar_train.targets.appearance import Dice
from sonar_train.targets.captions import captioned
from sonar_train.targets.picture import Picture, Plane
from sonar_train.targets.shelf import Entry, Shelf, on_device

_SIDE_SHARES = {close_view.SIDE_CELLS: 0.13, 128: 0.3, 160: 0.27, 192: 0.3}
"""Of the batches. Small crops give more targets for the same work, and large ones more context."""
_BATCH_CELLS = (96 if DEVICE.type == "cuda" else 12) * 192**2
_CIRCULAR_STRENGTH = 0.3
"""A circular pass is made by this package from calibrated echoes, so it varies less."""
_STURDY_CELLS = 60
"""A smaller target is degraded less often, since little of it would be left to see."""
_IN_SEABED, _AS_A_PATCH = 0.65, 0.5
"""The share of pictures that are set in other seabed, as in a long line; and of those, the share
of which only the target's surroundings are kept."""
_FEATHER_CELLS = 7
_WITHOUT_ASPECT, _WITHOUT_COVERAGE = 0.08, 0.1
"""A pass may come as a grey picture, or as a colour picture that does not give its coverage."""


class Crops(NamedTuple):
    inputs: torch.Tensor
    boxes: torch.Tensor
    """(crops, boxes, 4), as `placement.boxes_in` gives them."""
    labels: torch.Tensor
    """(crops, 2, rows, columns) on the mask's cells: the mask, and the weak detectors' opinion."""
    known: torch.Tensor
    """(crops,) `Known`."""


class Library:
    """Named sets of pictures on one shelf."""

    def __init__(self) -> None:
        self._shelf = Shelf()
        self.sets: dict[str, list[Entry]] = {}

    def add(self, name: str, pictures: Iterable[Picture]) -> None:
        self.sets.setdefault(name, []).extend(map(self._shelf.add, pictures))

    def batch(
        self, shares: Mapping[str, float], seabeds: Mapping[str, float], rng: np.random.Generator
    ) -> Crops:
        """Crops of the sets by their `shares`, in that order, often set in crops of `seabeds`."""
        side = int(rng.choice(list(_SIDE_SHARES), p=list(_SIDE_SHARES.values())))
        entries = self._drawn(shares, _BATCH_CELLS // side**2, rng)
        to_crop = placement.placed(entries, side, rng)
        planes = self._shelf.cut(entries, to_crop, side)
        is_circular = on_device(np.array([each.is_circular for each in entries]))
        has_target = on_device(np.array([len(each.outlines) > 0 for each in entries]))

        amplitude, valid = planes[:, Plane.ROOT_AMPLITUDE].square(), planes[:, Plane.VALID] > 0.5
        single_looks = Dice(1.0 - is_circular.float())
        if behind := self._drawn(seabeds, len(entries), rng):
            behind = [behind[index] for index in rng.permutation(len(behind))]
            seabed = self._shelf.cut_mirrored(behind, placement.placed(behind, side, rng), side)
            away = _away_from_target(planes[:, Plane.AWAY], has_target)
            amplitude, valid = _set_in(amplitude, valid, away, seabed, single_looks)
        valid &= appearance.swath(amplitude, has_target, single_looks)
        boxes = on_device(placement.boxes_in(entries, to_crop))
        longest = (boxes[..., 2:] - boxes[..., :2]).amax((1, 2))
        strength = torch.where(has_target, (longest / _STURDY_CELLS).clamp_max(1), 1.0)
        dice = Dice(torch.where(is_circular, _CIRCULAR_STRENGTH, strength))
        amplitude = appearance.as_another_sonar(amplitude, valid, dice)
        amplitude = captioned(amplitude, single_looks)

        level = view.centred(amplitude.clamp(0, view.BRIGHTEST).sqrt())
        seen = torch.stack([level, torch.ones_like(level)], 1)
        inputs = torch.cat([seen, _aperture(planes, to_crop)], 1) * valid[:, None]
        labels = planes[:, Plane.MASK : Plane.WEAK + 1] * valid[:, None]
        return Crops(
            inputs,
            boxes,
            functional.avg_pool2d(labels, view.MASK_CELLS),
            on_device(np.array([each.known for each in entries])),
        )

    def examples(
        self, shares: Mapping[str, float], seabeds: Mapping[str, float], count: int
    ) -> list[torch.Tensor]:
        """The inputs of so many batches, and always the same ones."""
        torch.manual_seed(0)
        rng = np.random.default_rng(0)
        return [self.batch(shares, seabeds, rng).inputs for _ in range(count)]

    def _drawn(
        self, shares: Mapping[str, float], crops: int, rng: np.random.Generator
    ) -> Sequence[Entry]:
        """Each set gets its share of the batch, as nearly as whole crops allow."""
        sets = [self.sets[name] for name in shares if self.sets.get(name)]
        if not sets:
            return []
        ends = np.cumsum([share for name, share in shares.items() if self.sets.get(name)])
        chosen = np.searchsorted(ends, (np.arange(crops) + rng.random()) / crops * ends[-1])
        picks = zip(chosen.tolist(), rng.random(crops).tolist(), strict=True)
        return [sets[index][int(at * len(sets[index]))] for index, at in picks]


def _away_from_target(away: torch.Tensor, has_target: torch.Tensor) -> torch.Tensor:
    """A bare crop borrows another's, so that a patch of strange seabed says nothing by itself."""
    lenders = (~has_target).int().argsort(stable=True)
    borrowed = away[lenders[torch.arange(len(away), device=DEVICE) % has_target.sum().clamp_min(1)]]
    return torch.where(has_target[:, None, None], away, borrowed)


def _set_in(
    amplitude: torch.Tensor,
    valid: torch.Tensor,
    away: torch.Tensor,
    seabed: torch.Tensor,
    dice: Dice,
) -> tuple[torch.Tensor, torch.Tensor]:
    is_set = dice.chance(_IN_SEABED)
    reach = dice.log_uniform(0.06, 0.6) * (0.3 * appearance.smooth_noise(away, 8)).exp()
    patch = torch.where(dice.chance(_AS_A_PATCH), (2.5 * (1 - away / reach)).clamp(0, 1), 1)
    feathered = functional.avg_pool2d(
        valid.float(), _FEATHER_CELLS, 1, _FEATHER_CELLS // 2, count_include_pad=False
    )
    own = patch * (2 * feathered - 1).clamp_min(0) * valid
    behind = seabed.pow(2 * dice.uniform(0.3, 1.3))
    return torch.where(is_set, behind.lerp(amplitude, own), amplitude), valid | is_set


def _aperture(planes: torch.Tensor, to_crop: np.ndarray) -> torch.Tensor:
    """(crops, 3, side, side): aspect and circle share. Aspect turns with the crop."""
    axes = to_crop[..., :2] / np.linalg.norm(to_crop[..., :2], axis=1, keepdims=True)
    turns = on_device(axes * [[1, -1], [-1, 1]])[..., None, None]
    aspect = (
        turns[:, :, 0] * planes[:, Plane.EAST, None] + turns[:, :, 1] * planes[:, Plane.NORTH, None]
    )
    share = planes[:, Plane.CIRCLE_SHARE, None]
    draw = torch.rand(len(planes), 1, 1, 1, device=DEVICE)
    share = torch.where((draw > 1 - _WITHOUT_COVERAGE) & (share > 0), view.WHOLE_CIRCLE, share)
    return torch.cat([aspect * (draw > _WITHOUT_ASPECT), share * (draw > _WITHOUT_ASPECT / 2)], 1)
