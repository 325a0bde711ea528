"""The shipped geohazard network, and its slower partner."""

from itertools import pairwise

import torch
from torch import nn
from torch.nn import functional


def conv(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, stride, (size - 1) // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


class FastUNet(nn.Module):
    """A U-Net that does no work at full resolution, where a U-Net spends most of its time.

    The stem sees every pixel and the head predicts every pixel, so small boulders survive.
    """

    def __init__(
        self, channels: int, outputs: int = 1, widths: tuple[int, ...] = (16, 32, 48, 64, 64)
    ) -> None:
        super().__init__()
        self.stride = 2 ** len(widths)
        self.down = nn.ModuleList(
            nn.Sequential(conv(a, b, 4 if a == channels else 3, 2), conv(b, b))
            for a, b in pairwise((channels, *widths))
        )
        self.narrow = nn.ModuleList(nn.Conv2d(b, a, 1) for a, b in pairwise(widths))
        self.up = nn.ModuleList(conv(width, width) for width in widths[:-1])
        self.head = nn.Sequential(
            nn.Conv2d(widths[0], 4 * outputs, 3, padding=1), nn.PixelShuffle(2)
        )
        nn.init.constant_(self.head[0].bias, -3.0)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        skips = []
        for block in self.down:
            x = block(x)
            skips.append(x)
        for narrow, block, skip in reversed(list(zip(self.narrow, self.up, skips, strict=False))):
            x = block(skip + functional.interpolate(narrow(x), scale_factor=2.0))
        return self.head(x)


class FineUNet(FastUNet):
    """It works at full resolution and sees less far, so it goes by texture more than by shape."""

    def __init__(self, channels: int, widths: tuple[int, ...] = (16, 32, 48, 64)) -> None:
        super().__init__(channels, 1, widths)
        self.down = nn.ModuleList(
            nn.Sequential(nn.MaxPool2d(2) if depth else nn.Identity(), conv(a, b), conv(b, b))
            for depth, (a, b) in enumerate(pairwise((channels, *widths)))
        )
        self.head = nn.Sequential(nn.Conv2d(widths[0], 1, 1))


class Committee(nn.Module):
    """The mean probability of its members."""

    def __init__(self, members: list[nn.Module]) -> None:
        super().__init__()
        self.members, self.stride = nn.ModuleList(members), max(each.stride for each in members)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.stack([torch.sigmoid(each(x)) for each in self.members]).mean(0)
