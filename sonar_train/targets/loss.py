"""How far the target network's scores, boxes and masks are from the truth."""

from typing import NamedTuple

import torch
from torch.nn import functional

from sonar_perception.targets import view
from sonar_train.targets.network import WEAK
from sonar_train.targets.picture import Known

_CENTRE = 0.5
"""The cells within this share of the way from a box's middle to its edge speak for it."""
_TOO_SMALL = 0.7 * view.SMALLEST_CELLS
_TOO_LARGE, _ONLY_A_PART = 1.2 * view.LARGEST_CELLS, 1.5 * view.LARGEST_CELLS
"""Between these, and below _TOO_SMALL, a target may be reported or not."""
_CENTRE_WEIGHT, _BESIDE_CENTRE_WEIGHT = 8.0, 0.25
_SCORE_WEIGHT, _BOX_WEIGHT, _MASK_WEIGHT, _WEAK_WEIGHT = 0.35, 2.0, 1.0, 0.1
_NEAR_CELLS, _FAR_WEIGHT = 8, 0.02
"""A mask is read only round its box, so it matters little further off."""
_LOOSENESS = 0.1
"""People draw a box this share of its size beyond the target, on each side."""
_NEVER_ODDS = -30.0


class _Cells(NamedTuple):
    """Each cell of a map against each box. All are (crops, boxes, rows, columns), or broadcast."""

    to_left: torch.Tensor
    to_top: torch.Tensor
    to_right: torch.Tensor
    to_bottom: torch.Tensor

    @classmethod
    def of(cls, boxes: torch.Tensor, side: int, spacing: int) -> "_Cells":
        middles = (torch.arange(side, device=boxes.device) + 0.5) * spacing
        x, y = middles[None, :], middles[:, None]
        left, top, right, bottom = boxes[..., None, None].unbind(2)
        return cls(x - left, y - top, right - x, bottom - y)

    @property
    def width(self) -> torch.Tensor:
        return (self.to_left + self.to_right)[..., :1]

    @property
    def height(self) -> torch.Tensor:
        return (self.to_top + self.to_bottom)[..., :1, :]

    def within(self, room_x: torch.Tensor | float, room_y: torch.Tensor | float) -> torch.Tensor:
        """Whether it is in the box, grown by that much. Padding has no size, and holds nothing."""
        in_columns = (self.to_left.minimum(self.to_right) > -room_x) & (self.width > 0.1)
        return in_columns & (self.to_top.minimum(self.to_bottom) > -room_y)


def loss(
    outputs: torch.Tensor, boxes: torch.Tensor, labels: torch.Tensor, known: torch.Tensor
) -> torch.Tensor:
    """The arguments after `outputs` are those of `crops.Crops`."""
    mask, weak = (
        functional.pixel_shuffle(outputs[:, part], view.MASK_FOLD)[:, 0]
        for part in (view.MASK, WEAK)
    )
    score_loss, box_loss = _detection_losses(outputs, boxes, known != Known.NOTHING)
    return (
        _SCORE_WEIGHT * score_loss
        + _BOX_WEIGHT * box_loss
        + _MASK_WEIGHT * _mask_loss(mask, labels[:, 0], boxes, known)
        + _WEAK_WEIGHT * functional.binary_cross_entropy_with_logits(weak, labels[:, 1])
    )


def _detection_losses(
    outputs: torch.Tensor, boxes: torch.Tensor, is_labelled: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    score, reach = outputs[:, view.SCORE], outputs[:, view.REACH]
    cells = _Cells.of(boxes, score.shape[-1], view.OUTPUT_CELLS)
    longest = cells.width.maximum(cells.height)
    is_sought = (longest > _TOO_SMALL) & (longest < _TOO_LARGE)
    inside = cells.within(view.OUTPUT_CELLS / 2, view.OUTPUT_CELLS / 2)
    least = 1.5 * view.OUTPUT_CELLS
    off_x = (cells.to_left - cells.to_right) / (_CENTRE * cells.width).clamp_min(least)
    off_y = (cells.to_top - cells.to_bottom) / (_CENTRE * cells.height).clamp_min(least)
    is_central = (off_x**2 + off_y**2 < 1) & is_sought

    # Every target counts the same, however many cells it has.
    share = is_central / is_central.sum((2, 3), keepdim=True).clamp_min(1)
    targets = share.sum().clamp_min(1)
    true_reach = torch.stack(torch.broadcast_tensors(*cells), 2).clamp_min(1)
    overlap, generalised = _overlaps(reach[:, None], true_reach)
    box_loss = (share * (1 - generalised)).sum() / targets

    quality = (is_central * (0.5 + 0.5 * overlap.detach())).amax(1)
    is_undecided = (inside & ~is_sought & (longest < _ONLY_A_PART)).any(1)
    weight = torch.where((inside & is_sought).any(1), _BESIDE_CENTRE_WEIGHT, 1.0) * ~is_undecided
    weight = torch.where(is_central.any(1), _CENTRE_WEIGHT * share.amax(1), weight)
    weight = weight * is_labelled[:, None, None] * (score.sigmoid() - quality) ** 2
    entropy = functional.binary_cross_entropy_with_logits(score, quality, reduction="none")
    return (weight * entropy).sum() / targets, box_loss


def _overlaps(a: torch.Tensor, b: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """IoU and generalised IoU of boxes round the same cell. Their four reaches are on axis 2."""

    def area(reach: torch.Tensor) -> torch.Tensor:
        left, top, right, bottom = reach.unbind(2)
        return (left + right) * (top + bottom)

    shared, hull = area(torch.minimum(a, b)), area(torch.maximum(a, b))
    union = area(a) + area(b) - shared
    return shared / union, shared / union - (hull - union) / hull


def _mask_loss(
    odds: torch.Tensor, truth: torch.Tensor, boxes: torch.Tensor, known: torch.Tensor
) -> torch.Tensor:
    cells = _Cells.of(boxes, odds.shape[-1], view.MASK_CELLS)
    is_near, in_box = cells.within(_NEAR_CELLS, _NEAR_CELLS).any(1), cells.within(0, 0).any(1)
    has_mask, has_target = known == Known.MASKS, is_near.flatten(1).any(1)
    is_told = has_mask[:, None, None] | ~in_box
    weight = torch.where(is_near, 1.0, _FAR_WEIGHT) * is_told
    entropy = functional.binary_cross_entropy_with_logits(odds, truth, weight, reduction="none")
    by_cell = entropy.sum((1, 2)) / is_near.sum((1, 2)).clamp_min(100)

    belief = odds.sigmoid() * is_near
    dice = 1 - (2 * (belief * truth).sum((1, 2)) + 1) / ((belief + truth).sum((1, 2)) + 1)
    core = cells.within(-_LOOSENESS * cells.width, -_LOOSENESS * cells.height).any(1)
    by_shape = torch.where(has_mask, dice, _reach_loss(odds, in_box, core))
    return ((by_cell + by_shape) * has_target).sum() / has_target.sum().clamp_min(1)


def _reach_loss(odds: torch.Tensor, in_box: torch.Tensor, core: torch.Tensor) -> torch.Tensor:
    """Where only a box is known, the mask has a cell in each row and column of its core.

    What it covers in between is learned from the pictures that have masks.
    """
    within, total = odds.masked_fill(~in_box, _NEVER_ODDS), odds.new_zeros(len(odds))
    for axis in (1, 2):
        wanted = core.any(axis)
        missing = functional.softplus(-within.amax(axis)) * wanted
        total = total + 0.25 * missing.sum(1) / wanted.sum(1).clamp_min(1)
    return total
