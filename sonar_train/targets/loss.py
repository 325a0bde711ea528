"""How far the target network's scores, boxes and masks are from the truth."""

import torch
from torch.nn import functional

from sonar_perception.targets.view import LARGEST_CELLS, OUTPUT_CELLS, SMALLEST_CELLS

_CENTRE = 0.5
"""The cells within this share of the way from a box's middle to its edge speak for it."""
_TOO_SMALL, _TOO_LARGE, _ONLY_A_PART = (
    0.7 * SMALLEST_CELLS,
    1.2 * LARGEST_CELLS,
    1.5 * LARGEST_CELLS,
)
_BOX_WEIGHT, _MASK_WEIGHT, _BESIDE_CENTRE_WEIGHT = 2.0, 0.5, 0.25


def loss(outputs: torch.Tensor, boxes: torch.Tensor, masks: torch.Tensor) -> torch.Tensor:
    """`boxes` and `masks` are as `crops.batch` gives them."""
    score, reach, mask = outputs[:, 0], outputs[:, 1:5], outputs[:, 5]
    middles = (torch.arange(score.shape[-1], device=score.device) + 0.5) * OUTPUT_CELLS
    x, y = middles[None, :], middles[:, None]
    left, top, right, bottom = (each[..., None, None] for each in boxes.unbind(-1))
    # Each of these is (crops, boxes, rows, columns).
    sides = torch.broadcast_tensors(x - left, y - top, right - x, bottom - y)
    width, height = right - left, bottom - top
    longest = torch.maximum(width, height)
    inside = (torch.stack(sides).amin(0) > -OUTPUT_CELLS / 2) & (longest > 0)
    off_x = (sides[0] - sides[2]) / (_CENTRE * width).clamp_min(1.5 * OUTPUT_CELLS)
    off_y = (sides[1] - sides[3]) / (_CENTRE * height).clamp_min(1.5 * OUTPUT_CELLS)
    is_sought = (longest > _TOO_SMALL) & (longest < _TOO_LARGE)
    central = (off_x**2 + off_y**2 < 1) & is_sought

    # Every target counts the same, however many cells it has.
    share = central / central.sum((2, 3), keepdim=True).clamp_min(1)
    targets = share.sum().clamp_min(1)
    overlap, generalised = _overlaps(reach[:, None], torch.stack(sides, 2).clamp_min(1))
    box_loss = (share * (1 - generalised)).sum() / targets

    quality = (central * (0.5 + 0.5 * overlap.detach())).amax(1)
    undecided = (inside & ~is_sought & (longest < _ONLY_A_PART)).any(1)
    weight = torch.where((inside & is_sought).any(1), _BESIDE_CENTRE_WEIGHT, 1.0) * ~undecided
    weight = torch.where(central.any(1), 8 * share.amax(1), weight)
    entropy = functional.binary_cross_entropy_with_logits(score, quality, reduction="none")
    score_loss = (weight * entropy * (score.sigmoid() - quality) ** 2).sum() / targets / 4

    mask_loss = _mask_loss(mask, masks, inside.any(1), is_sought.any(1)[:, 0, 0])
    return score_loss + _BOX_WEIGHT * box_loss + _MASK_WEIGHT * mask_loss


def _overlaps(a: torch.Tensor, b: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """IoU and generalised IoU of boxes round the same cell. Their four reaches are on axis 2."""

    def area(reach: torch.Tensor) -> torch.Tensor:
        return (reach[:, :, 0] + reach[:, :, 2]) * (reach[:, :, 1] + reach[:, :, 3])

    shared, hull = area(torch.minimum(a, b)), area(torch.maximum(a, b))
    union = area(a) + area(b) - shared
    return shared / union, shared / union - (hull - union) / hull


def _mask_loss(
    logits: torch.Tensor, masks: torch.Tensor, in_box: torch.Tensor, has_target: torch.Tensor
) -> torch.Tensor:
    """Where only a box is known, the mask lies within it and reaches each of its rows and columns.

    What it covers in between is learned from the simulated outlines.
    """
    known = masks >= 0
    entropy = functional.binary_cross_entropy_with_logits(
        logits, masks.clamp_min(0), reduction="none"
    )
    by_cell = (entropy * (known | ~in_box)).mean((1, 2)) * 4
    within = logits.masked_fill(~in_box, -30)
    for axis in (1, 2):
        missing = functional.softplus(-within.amax(axis)) * in_box.any(axis)
        by_cell = by_cell + 0.5 * missing.sum(1) / in_box.any(axis).sum(1).clamp_min(1)
    return (by_cell * has_target).sum() / has_target.sum().clamp_min(1)
