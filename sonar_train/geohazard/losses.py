"""What a network with a map of hazards and a map of boulders' centres is trained to do."""

import torch
from torch.nn import functional

from sonar_train.geohazard.simulated import TWIN_SHIFT
from sonar_train.loop import segmentation_loss

_CENTRE_WEIGHT, _STEADINESS_WEIGHT = 8.0, 2.0


def loss(
    logits: torch.Tensor, hazard: torch.Tensor, centres: torch.Tensor, weight: torch.Tensor
) -> torch.Tensor:
    """The labels are (pictures, 1, rows, columns)."""
    entropy = functional.binary_cross_entropy_with_logits(logits[:, 1:], centres, weight)
    return segmentation_loss(logits[:, :1], hazard, weight) + _CENTRE_WEIGHT * entropy


def twin_loss(
    logits: torch.Tensor, hazard: torch.Tensor, centres: torch.Tensor, weight: torch.Tensor
) -> torch.Tensor:
    """Two views of one recording must also agree, since a frame's grid may fall anywhere."""
    shared = ..., slice(TWIN_SHIFT, None), slice(TWIN_SHIFT, None)
    shared_in_twin = ..., slice(-TWIN_SHIFT), slice(-TWIN_SHIFT)
    first, twin = logits.sigmoid().chunk(2)
    difference = (first[shared] - twin[shared_in_twin]).square() * weight.chunk(2)[0][shared]
    return loss(logits, hazard, centres, weight) + _STEADINESS_WEIGHT * difference.sum(1).mean()
