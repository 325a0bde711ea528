"""A larger network that turns boxes into the masks that the shipped one learns from."""

import cv2
import numpy as np
import torch
from scipy.special import expit
from torch import nn
from torch.nn import functional

from sonar_perception.targets import view
from sonar_train.boxes import window_of
from sonar_train.loop import predict
from sonar_train.targets import dino
from sonar_train.targets.network import Features, TargetNetwork
from sonar_train.targets.picture import LOWEST, STEP, Known, Picture, Plane, with_mask

_VIEW_CELLS, _TARGET_CELLS = 192, (90, 140)
"""A box is looked at in these sizes, both upright and upside down."""
_FLIPS: tuple[tuple[int, ...], ...] = ((), (-1, -2))


class Teacher(TargetNetwork):
    """The target network, with the features of a frozen DINOv2 added to the trunk's."""

    def __init__(self) -> None:
        super().__init__()
        self.dino = dino.Dino().requires_grad_(False)
        self.to_eighth, self.to_sixteenth = (nn.Conv2d(dino.WIDTH, each, 1) for each in (128, 256))

    def features(self, x: torch.Tensor) -> Features:
        own = super().features(x)
        size = [dino.PATCH * each for each in own.sixteenth.shape[2:]]
        tokens = self.dino(functional.interpolate(x[:, :1], size, mode="bilinear"))
        finer = functional.interpolate(self.to_eighth(tokens), scale_factor=2.0, mode="bilinear")
        return own._replace(
            eighth=own.eighth + finer, sixteenth=own.sixteenth + self.to_sixteenth(tokens)
        )


def with_proxy_masks(teacher: nn.Module, picture: Picture) -> Picture:
    """A picture that has only boxes gets a model-labelled mask within each."""
    if picture.known != Known.BOXES:
        return picture
    mask = np.zeros(picture.planes.shape[:2], bool)
    for box in picture.boxes:
        belief = np.mean([_belief(teacher, picture, box, cells) for cells in _TARGET_CELLS], axis=0)
        mask[window_of(box)] |= belief[window_of(box)] > 0.5
    return with_mask(picture, mask, picture.boxes)


def _belief(teacher: nn.Module, picture: Picture, box: np.ndarray, cells: int) -> np.ndarray:
    """(rows, columns): the probability of each pixel, with the box shown that many cells long."""
    shape = picture.planes.shape[:2]
    zoom = cells / (box[2:] - box[:2]).max()
    shift = _VIEW_CELLS / 2 - zoom * (box[:2] + box[2:]) / 2
    inputs = np.zeros((len(view.CHANNELS), _VIEW_CELLS, _VIEW_CELLS), np.float32)
    for plane in (Plane.ROOT_AMPLITUDE, Plane.VALID):
        values = LOWEST[plane] + STEP[plane] * picture.planes[..., plane]
        smooth = cv2.GaussianBlur(values, (0, 0), max(0.35 / zoom, 0.1))
        inputs[plane] = cv2.warpAffine(smooth, _scaling(zoom, shift), inputs.shape[1:])
    inputs[0] = view.centred(np.minimum(inputs[0], view.BRIGHTEST**0.5))
    inputs *= inputs[Plane.VALID] > 0.99

    outputs = predict(teacher, np.array([np.flip(inputs, axes) for axes in _FLIPS]))
    beliefs = [
        np.flip(expit(view.mask_of(e)), axes) for e, axes in zip(outputs, _FLIPS, strict=True)
    ]
    to_mask = _scaling(zoom / view.MASK_CELLS, shift / view.MASK_CELLS)
    flags = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
    return cv2.warpAffine(np.mean(beliefs, axis=0), to_mask, shape[::-1], flags=flags)


def _scaling(zoom: float, shift: np.ndarray) -> np.ndarray:
    """For OpenCV, which counts from pixels' centres where `shift` counts from their edges."""
    return np.c_[zoom * np.eye(2), shift + (zoom - 1) / 2]
