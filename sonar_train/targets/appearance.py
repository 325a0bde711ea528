"""Crops as another sonar, or another program, would have shown them. All on the device."""

import math

import torch
from torch.nn import functional

_DARKEST = 0.02
_BLUR_TAPS = 11


class Dice:
    """Draws one value for each crop, as (crops, 1, 1)."""

    def __init__(self, strength: torch.Tensor) -> None:
        """`strength` scales each crop's chances."""
        self.strength = strength[:, None, None]

    def uniform(self, low: float, high: float) -> torch.Tensor:
        return torch.empty_like(self.strength).uniform_(low, high)

    def log_uniform(self, low: float, high: float) -> torch.Tensor:
        return self.uniform(math.log(low), math.log(high)).exp()

    def normal(self, sigma: float) -> torch.Tensor:
        return sigma * torch.randn_like(self.strength)

    def chance(self, probability: float) -> torch.Tensor:
        return torch.rand_like(self.strength) < probability * self.strength


def as_another_sonar(amplitude: torch.Tensor, valid: torch.Tensor, dice: Dice) -> torch.Tensor:
    """Both are (crops, side, side)."""
    logs = _with_contrast(amplitude.clamp_min(_DARKEST).log(), valid, dice)
    logs = logs + _speckle(logs, dice, 0.3, 0.5)
    logs = _blurred(logs.exp(), dice).log()
    logs = logs + _speckle(logs, dice, 0.3, 0.22) + _gain(logs, dice)
    return _displayed(_without_column_gain(logs, valid, dice).exp(), dice)


def smooth_noise(like: torch.Tensor, knots: int) -> torch.Tensor:
    coarse = torch.randn(len(like), 1, knots, knots, device=like.device)
    return functional.interpolate(coarse, like.shape[1:], mode="bilinear", align_corners=True)[:, 0]


def swath(like: torch.Tensor, has_target: torch.Tensor, dice: Dice) -> torch.Tensor:
    """Where there is data: a gap at nadir, or, if that hides no target, edges and small patches."""
    side = like.shape[-1]
    cells = torch.arange(side, device=like.device)
    angle = math.pi / 2 * dice.uniform(0, 4).floor() + dice.chance(0.4) * dice.uniform(-0.8, 0.8)
    x, y = cells - side * dice.uniform(0.15, 0.85), cells[:, None] - side * dice.uniform(0.15, 0.85)
    across, along = x * angle.cos() + y * angle.sin(), y * angle.cos() - x * angle.sin()
    across = across + dice.chance(0.3) * dice.uniform(0, 6) * smooth_noise(like, 12)
    is_bare = ~has_target[:, None, None]

    gap = dice.chance(0.25) & (
        across.abs() < dice.log_uniform(1, 5) * (1 + 4 * is_bare * dice.chance(0.4))
    )
    beyond_range = dice.chance(0.22) & (across.abs() > dice.log_uniform(8, side / 2))
    beyond_ends = dice.chance(0.18) & (along.abs() > dice.log_uniform(15, side / 2))
    return ~(gap | is_bare & (beyond_range | beyond_ends))


def _with_contrast(logs: torch.Tensor, valid: torch.Tensor, dice: Dice) -> torch.Tensor:
    """Often any contrast at all, or the network would tell the sets apart by theirs."""
    spread = (
        _mean(logs.square(), valid, (1, 2)) - _mean(logs, valid, (1, 2)).square() + 1e-4
    ).sqrt()
    anew = (dice.log_uniform(0.22, 1.0) / spread).clamp(0.6, 2.8)
    return logs * torch.where(dice.chance(0.45), anew, (dice.normal(0.25) * dice.strength).exp())


def _speckle(like: torch.Tensor, dice: Dice, probability: float, most: float) -> torch.Tensor:
    return dice.chance(probability) * dice.uniform(0, most) * torch.randn_like(like)


def _blurred(amplitude: torch.Tensor, dice: Dice) -> torch.Tensor:
    """A wide beam or few pings smear one axis far more than the other."""
    is_soft = dice.chance(0.3)
    taps = torch.arange(_BLUR_TAPS, device=amplitude.device) - _BLUR_TAPS // 2
    for _ in "xy":
        sigma = 0.1 + is_soft * dice.uniform(0.2, 1.1) + dice.chance(0.05) * dice.uniform(0.5, 2)
        kernels = (-0.5 * (taps / sigma).square()).softmax(-1)[:, None]
        padded = functional.pad(amplitude[None], (_BLUR_TAPS // 2,) * 2 + (0, 0), "replicate")
        amplitude = functional.conv2d(padded, kernels, groups=len(amplitude))[0].mT
    return amplitude


def _gain(like: torch.Tensor, dice: Dice) -> torch.Tensor:
    """In nepers: a wrong level, patches that nobody corrected, and stripes from single pings."""
    level = dice.normal(0.15) * dice.strength + dice.chance(0.15) * (0.25 + dice.normal(0.4))
    patches = dice.chance(0.35) * dice.uniform(0, 0.5) * smooth_noise(like, 4)
    stripes = dice.chance(0.2) * dice.uniform(0, 0.25) * torch.randn_like(like[:, :1])
    return level + patches + torch.where(dice.uniform(0, 1) < 0.5, stripes, stripes.mT)


def _without_column_gain(logs: torch.Tensor, valid: torch.Tensor, dice: Dice) -> torch.Tensor:
    """Levelling each range also dims a wreck that lies along the track."""
    means = torch.where(
        dice.uniform(0, 1) < 0.5, _mean(logs, valid, (1,)), _mean(logs, valid, (2,))
    )
    return logs - dice.chance(0.15) * dice.uniform(0.3, 1) * means


def _displayed(amplitude: torch.Tensor, dice: Dice) -> torch.Tensor:
    """Multipath fills the shadows, a black level takes the seabed, and white clips highlights."""
    floor = dice.chance(0.25) * dice.uniform(0.2, 1.0)
    amplitude = amplitude.hypot(floor) / (1 + floor.square()).sqrt()
    black = dice.chance(0.15) * dice.uniform(0, 0.7)
    amplitude = (amplitude - black).clamp_min(0) / (1 - black)
    return torch.where(dice.chance(0.25), amplitude.minimum(dice.uniform(1.7, 5)), amplitude)


def _mean(values: torch.Tensor, valid: torch.Tensor, axes: tuple[int, ...]) -> torch.Tensor:
    return (values * valid).sum(axes, keepdim=True) / valid.sum(axes, keepdim=True).clamp_min(1)
