"""A small LiteFlowNet: a feature pyramid, then matching, refinement and regularisation by level."""

from itertools import pairwise

import torch
from torch import nn
from torch.nn import functional

LEVELS = (16, 8, 4)
"""Strides at which flow is estimated: half as many as LiteFlowNet has, as in the paper."""
_RADII = (3, 2, 1)
"""How far each level searches, in its own cells."""
_COST_GAIN, _FEATURE_GAIN = 8, 4
"""They bring correlations and unit features to about the size that a layer expects."""


def _layers(*widths: int, stride: int = 1, last: bool = False) -> nn.Sequential:
    modules: list[nn.Module] = []
    for index, (a, b) in enumerate(pairwise(widths)):
        size, step = (4, stride) if index == 0 and stride > 1 else (3, 1)
        modules += [nn.Conv2d(a, b, size, step, 1), nn.LeakyReLU(0.1)]
        nn.init.kaiming_normal_(modules[-2].weight, 0.1)
    if last:
        nn.init.normal_(modules[-2].weight, std=1e-3)
    return nn.Sequential(*modules[: -1 if last else None])


def _warp(features: torch.Tensor, flow: torch.Tensor) -> torch.Tensor:
    ones = torch.ones_like(flow[:, 0], dtype=torch.float32)
    x = (2 * (ones.cumsum(2) + flow[:, 0]) - 1) / ones.sum(2, keepdim=True) - 1
    y = (2 * (ones.cumsum(1) + flow[:, 1]) - 1) / ones.sum(1, keepdim=True) - 1
    return functional.grid_sample(features.float(), torch.stack([x, y], 3), align_corners=False)


def _neighbours(x: torch.Tensor, radius: int) -> list[torch.Tensor]:
    padded, span = functional.pad(x, [radius] * 4, "replicate"), 2 * radius + 1
    cuts = [slice(start, start - 2 * radius or None) for start in range(span)]
    return [padded[:, :, rows, columns] for rows in cuts for columns in cuts]


class Level(nn.Module):
    def __init__(self, width: int, radius: int) -> None:
        super().__init__()
        self._radius, span = radius, 2 * radius + 1
        steps = torch.arange(span, dtype=torch.float32) - radius
        self.register_buffer(
            "shifts", torch.stack(torch.meshgrid(steps, steps, indexing="xy")).reshape(2, -1, 1, 1)
        )
        self.match = _layers(span**2, 32, span**2, last=True)
        self.refine = _layers(span**2 + width + 2, 32, 32, 2, last=True)
        self.regularise = _layers(width + 3, 24, 9, last=True)

    def forward(self, a: torch.Tensor, b: torch.Tensor, flow: torch.Tensor) -> torch.Tensor:
        a, b = functional.normalize(a), functional.normalize(_warp(b, flow))
        cost = torch.stack([(a * each).sum(1) for each in _neighbours(b, self._radius)], 1)
        cost = _COST_GAIN * functional.avg_pool2d(cost, 3, 1, 1)
        cost = cost - cost.mean(1, True)
        step = functional.conv2d(torch.softmax(cost + self.match(cost), 1), self.shifts)
        cost, features = cost / _FEATURE_GAIN, _FEATURE_GAIN * a
        step = step + self.refine(torch.cat([cost, features, step], 1))
        # Each cell's flow becomes a mean of its neighbours', weighted by what the picture shows.
        shown = torch.cat([features, step, cost.amax(1, True)], 1)
        weights = torch.softmax(self.regularise(shown), 1).split(1, 1)
        flows = _neighbours(flow + step, 1)
        return sum(weight * each for weight, each in zip(weights, flows, strict=True))


class LiteFlow(nn.Module):
    stride = LEVELS[0]

    def __init__(self, widths: tuple[int, ...] = (16, 24, 32, 48)) -> None:
        super().__init__()
        self.pyramid = nn.ModuleList(_layers(a, b, b, stride=2) for a, b in pairwise((1, *widths)))
        self.levels = nn.ModuleList(
            Level(width, radius) for width, radius in zip(widths[:0:-1], _RADII, strict=True)
        )

    def forward(self, pair: torch.Tensor) -> torch.Tensor:
        """(batch, 2, rows, columns) textures to the flow of each level, finest first, in cells."""
        x, features = torch.cat([pair[:, :1], pair[:, 1:]]), []
        for block in self.pyramid:
            x = block(x)
            features.append(x.chunk(2))
        flow, flows = torch.zeros_like(features[-1][0][:, :2], dtype=torch.float32), []
        for level, stride, (a, b) in zip(self.levels, LEVELS, features[:0:-1], strict=True):
            if stride != LEVELS[0]:
                flow = 2 * functional.interpolate(flow, scale_factor=2.0, mode="bilinear")
            flow = level(a, b, flow).float()
            flows.append(
                stride * functional.interpolate(flow, scale_factor=float(stride), mode="bilinear")
            )
        return torch.cat(flows[::-1], 1)
