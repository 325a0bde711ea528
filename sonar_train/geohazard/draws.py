"""Random numbers on the training device, one for each picture of a batch."""

import math
from typing import NamedTuple

import torch
from torch.nn import functional


class Draws(NamedTuple):
    """Each draw is (pictures, 1, 1), so that it spreads over rows and columns."""

    pictures: int
    device: torch.device

    def uniform(self, low: float = 0, high: float = 1) -> torch.Tensor:
        return torch.empty(self.pictures, 1, 1, device=self.device).uniform_(low, high)

    def log_uniform(self, low: float, high: float) -> torch.Tensor:
        return self.uniform(math.log(low), math.log(high)).exp()

    def normal(self, sigma: float) -> torch.Tensor:
        return sigma * self.noise(1, 1)

    def chance(self, share: float) -> torch.Tensor:
        return self.uniform() < share

    def sign(self, negative_share: float = 0.5) -> torch.Tensor:
        return 1 - 2 * self.chance(negative_share).float()

    def indices(self, count: int) -> torch.Tensor:
        """(pictures,), each under `count`."""
        return torch.randint(count, (self.pictures,), device=self.device)

    def noise(self, rows: int, columns: int) -> torch.Tensor:
        """(pictures, rows, columns) of unit variance."""
        return torch.randn(self.pictures, rows, columns, device=self.device)

    def smooth_noise(self, knots: tuple[int, int], shape: tuple[int, int]) -> torch.Tensor:
        """(pictures, rows, columns), interpolated between so many independent values."""
        coarse = self.noise(*knots)[:, None]
        return functional.interpolate(coarse, shape, mode="bilinear", align_corners=True)[:, 0]

    def steps(self, count: int) -> torch.Tensor:
        """(count,): 0, 1, 2 and so on."""
        return torch.arange(count, device=self.device, dtype=torch.float32)
