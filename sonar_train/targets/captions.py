"""Text and arrows, as survey programs and people burn them into a picture. They are no targets."""

import string
from functools import cache

import cv2
import numpy as np
import torch

from sonar_train.loop import DEVICE
from sonar_train.targets.appearance import Dice

_SHEETS, _CHANCE = 400, 0.15
_LETTERS = list(3 * string.ascii_lowercase + string.ascii_uppercase + 2 * string.digits + 12 * " ")
_FONTS = (cv2.FONT_HERSHEY_SIMPLEX, cv2.FONT_HERSHEY_DUPLEX, cv2.FONT_HERSHEY_COMPLEX)
_LETTER_CELLS, _ARROW_CELLS = (3, 20), (15, 80)
_ARROW_CHANCE, _TIP_CELLS = 0.5, 6
_FINER = 2
"""They are drawn this much finer than the cells, so that small letters blur as real ones do."""
_WHITE, _BLACK_SHARE = (2.0, 7.0), 0.15
"""Amplitudes, against typical seabed."""


def captioned(amplitude: torch.Tensor, dice: Dice) -> torch.Tensor:
    """Some of (crops, side, side), with a caption."""
    sheets = _sheets(amplitude.shape[-1])
    chosen = torch.randint(len(sheets), (len(amplitude),), device=amplitude.device)
    ink = dice.log_uniform(*_WHITE) * ~dice.chance(_BLACK_SHARE)
    return amplitude.lerp(ink, sheets[chosen] / 255 * dice.chance(_CHANCE))


@cache
def _sheets(side: int) -> torch.Tensor:
    """(sheets, side, side) uint8: how much of each cell is inked."""
    rng = np.random.default_rng([side, 31])
    return torch.from_numpy(np.array([_sheet(side, rng) for _ in range(_SHEETS)])).to(DEVICE)


def _sheet(side: int, rng: np.random.Generator) -> np.ndarray:
    sheet = np.zeros((_FINER * side, _FINER * side), np.uint8)
    height = round(_FINER * np.exp(rng.uniform(*np.log(_LETTER_CELLS))))
    thickness = max(round(height * rng.uniform(0.06, 0.2)), 1)
    font = _FONTS[rng.integers(len(_FONTS))]
    scale = cv2.getFontScaleFromHeight(font, height, thickness)
    for _ in range(rng.integers(1, 4)):
        place = rng.integers(0, len(sheet), 2)
        text = "".join(rng.choice(_LETTERS, rng.integers(2, 14)))
        cv2.putText(sheet, text, place.tolist(), font, scale, 255, thickness, cv2.LINE_AA)
        if rng.random() < _ARROW_CHANCE:
            length, bearing = rng.uniform(*_ARROW_CELLS), rng.uniform(0, 2 * np.pi)
            tip = place + _FINER * length * np.array([np.cos(bearing), np.sin(bearing)])
            ends = place.tolist(), tip.astype(int).tolist()
            cv2.arrowedLine(sheet, *ends, 255, thickness, tipLength=_TIP_CELLS / length)
    sheet = np.rot90(sheet, int(rng.integers(4)))
    return cv2.resize(sheet, (side, side), interpolation=cv2.INTER_AREA)
