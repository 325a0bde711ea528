"""What one of many possible sonars would record of a clean scene, made on the training device.

Pictures are (pictures, samples, pings), with the sonar above the first sample.
"""

from typing import NamedTuple

import torch
from torch.nn import functional

from sonar_core.tone import LINEAR_CONTRAST, MAX_POWER
from sonar_train.geohazard.draws import Draws

_NEPERS_A_DB = 0.1151
"""Of amplitude."""
_MAX_NADIR_STRETCH = 8
_FAINTEST = 25
"""In nepers. Smaller weights would give denormal numbers, which a CPU is slow at."""


class Spacing(NamedTuple):
    """How a sonar samples one axis of a grid. Both are (pictures, 1, samples), in cells."""

    places: torch.Tensor
    gaps: torch.Tensor
    """From each sample to the next."""

    @classmethod
    def of(cls, gaps: torch.Tensor) -> "Spacing":
        return cls(gaps.cumsum(2) - gaps, gaps)

    def weights(self, cells: torch.Tensor, blur: torch.Tensor) -> torch.Tensor:
        """(pictures, samples, cells): each sample's share of (pictures, 1, cells) places."""
        distance = (self.places.mT - cells) / blur
        return (-distance.square() / 2).clamp_min(-_FAINTEST).softmax(2)

    def index_at(self, cells: torch.Tensor) -> torch.Tensor:
        """(pictures, cells): the fractional sample at each of (cells,) places."""
        return ((cells[:, None] - self.places) / self.gaps).clamp(0, 1).sum(2)


def ping_spacing(draws: Draws, pings: int) -> torch.Tensor:
    """At speed, pings lie many cells apart. As the vehicle yaws, they bunch and spread."""
    typical = torch.where(draws.chance(0.85), draws.log_uniform(1, 3), draws.log_uniform(3, 8))
    sway = draws.smooth_noise((1, 12), (1, pings)) * draws.uniform(0, 0.8) * draws.chance(0.5)
    return (typical * sway.exp()).clamp(1, 12)


def sample_spacing(draws: Draws, samples: int, near_nadir: float = 0.2) -> torch.Tensor:
    """Near the nadir, one sample of slant range is stretched over many cells of ground."""
    gap = torch.where(draws.chance(0.25), draws.log_uniform(1, 2.5), 1.0)
    altitude = draws.log_uniform(30, 400)
    slant = altitude * 1.007 + gap * draws.steps(samples)
    stretch = (slant / (slant.square() - altitude.square()).sqrt()).clamp_max(_MAX_NADIR_STRETCH)
    return gap * torch.where(draws.chance(near_nadir), stretch, 1.0)


def heard(power: torch.Tensor, draws: Draws) -> torch.Tensor:
    """Amplitude, with noise, speckle and whatever else in the water or the sonar leaves a mark."""
    _, samples, pings = power.shape
    typical = power.clamp_max(4).mean((1, 2), keepdim=True)
    power = power + typical * draws.log_uniform(0.005, 0.35)
    power = power * (1 + _specks(draws, samples, pings))
    power = power + typical * _surface_echo(draws, samples, pings)

    stripes = draws.noise(1, pings) * draws.uniform(0, 0.15)
    is_odd_ping = (draws.noise(1, pings) > 1.9) & draws.chance(0.3)
    stripes = stripes + is_odd_ping * draws.uniform(-1.2, 1.1)
    # Sediment that is patchy below the size of a cell gives speckle a long, bright tail.
    patchiness = _smeared(draws, samples, pings, 0.9) * draws.uniform(0, 0.7) * draws.chance(0.35)
    return (power * (stripes + patchiness).exp() * _speckle(draws, samples, pings)).sqrt()


def displayed(amplitude: torch.Tensor, draws: Draws) -> torch.Tensor:
    """As recorded, or exported to 8 bits and read back: clipped, gamma-corrected or in dB."""
    amplitude = levelled(amplitude).clamp_min(1e-3)
    linear = (amplitude / draws.uniform(1.8, 5)) ** draws.uniform(0.5, 1.2)
    decibels = draws.uniform(0.35, 0.7) + amplitude.log() / _NEPERS_A_DB / draws.uniform(25, 80)
    grey = levelled(torch.where(draws.chance(0.6), linear, decibels).clamp(0.004, 1))
    # The readers raise an 8-bit picture's contrast, but a deeper one in dB may pass unnoticed.
    power = (LINEAR_CONTRAST / _contrast(grey)).clamp(1, MAX_POWER)
    grey = grey ** torch.where(draws.chance(0.9), power, power.sqrt())
    return levelled(torch.where(draws.chance(0.65), amplitude, grey))


def levelled(amplitude: torch.Tensor) -> torch.Tensor:
    """Typical seabed is about 1."""
    return amplitude / (amplitude.sqrt().mean((1, 2), keepdim=True).square() + 1e-6)


def _contrast(amplitude: torch.Tensor) -> torch.Tensor:
    """About the median of `sonar_core.amplitude.contrast`."""
    level = amplitude.clamp_min(0.1).log()[:, None]
    local = functional.interpolate(functional.avg_pool2d(level, 16), level.shape[2:])
    spread = functional.avg_pool2d((level - local).abs(), 16)[:, 0] + 1e-4
    return 1.25 * spread.log().mean((1, 2), keepdim=True).exp()


def _speckle(draws: Draws, samples: int, pings: int) -> torch.Tensor:
    """Power of mean 1: one look, mixed with the mean of several."""
    real, imaginary, others = _smeared(draws, samples, pings, 0.6, fields=3)
    looks = draws.log_uniform(1, 12)
    # Wilson and Hilferty's cube of a normal variable is very nearly a gamma variable.
    several = (1 - 1 / (9 * looks) + others / (3 * looks.sqrt())).clamp_min(0) ** 3
    single_share = torch.where(draws.chance(0.35), 1.0, 1 / (1 + looks))
    return torch.lerp(several, (real.square() + imaginary.square()) / 2, single_share)


def _smeared(draws: Draws, samples: int, pings: int, most: float, fields: int = 1) -> torch.Tensor:
    """Unit noise that neighbours share up to `most` of. With several `fields`, those come first."""
    field = torch.randn(fields, draws.pictures, samples + 2, pings + 2, device=draws.device)
    for axis in (2, 3):
        shared, length = draws.uniform(-0.3 * most, most).clamp_min(0), field.shape[axis] - 2
        before, own, after = (field.narrow(axis, start, length) for start in range(3))
        field = (own + shared * (before + after)) * (1 + 2 * shared.square()).rsqrt()
    return field.squeeze(0)


def _specks(draws: Draws, samples: int, pings: int) -> torch.Tensor:
    """Shells, fish and bubbles: bright points, dashes and blots that have no shadow."""
    lots = torch.rand(draws.pictures, samples, pings, device=draws.device)
    points = (lots < draws.log_uniform(2e-4, 1e-2)) * draws.log_uniform(2, 25) * draws.chance(0.25)
    centres = (lots > 1 - draws.log_uniform(5e-5, 2e-3)).float()
    down = _bell(draws.steps(samples), draws.log_uniform(0.4, 2.5))
    along = _bell(draws.steps(pings), draws.log_uniform(0.6, 6))
    return points + down @ centres @ along * draws.log_uniform(2, 50) * draws.chance(0.15)


def _bell(places: torch.Tensor, sigma: torch.Tensor) -> torch.Tensor:
    """(pictures, places, places), 1 on the diagonal."""
    return (-((places[:, None] - places) / sigma).square() / 2).clamp_min(-_FAINTEST).exp()


def _surface_echo(draws: Draws, samples: int, pings: int) -> torch.Tensor:
    line = draws.uniform(0, samples) + draws.normal(0.08) * draws.steps(pings)
    off = (draws.steps(samples)[:, None] - line) / draws.uniform(0.7, 3)
    return (
        (-off.square()).clamp_min(-_FAINTEST).exp()
        * draws.log_uniform(0.5, 20)
        * draws.chance(0.15)
    )
