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


class _UNet(nn.Module):
    """Each level of `down` is half as fine as the last. The way up adds, and does not join."""

    def __init__(self, down: list[nn.Module], widths: tuple[int, ...], head: nn.Sequential) -> None:
        super().__init__()
        self.down, self.head = nn.ModuleList(down), head
        self.narrow = nn.ModuleList(nn.Conv2d(b, a, 1) for a, b in pairwise(widths))
        self.up = nn.ModuleList(conv(width, width) for width in widths[:-1])

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        skips = []
        for block in self.down:
            x = block(x)
            skips.append(x)
        for narrow, block, skip in reversed(list(zip(self.narrow, self.up, skips, strict=False))):
            x = block(skip + functional.interpolate(narrow(x), scale_factor=2.0))
        return self.head(x)


class FastUNet(_UNet):
    """A U-Net that works on blocks of 4 x 4 cells, since fine levels take most of a U-Net's time.

    The stem sees every cell and the head predicts every cell, so small boulders survive.
    """

    BLOCK = 4

    def __init__(
        self, channels: int, outputs: int = 1, widths: tuple[int, ...] = (32, 48, 64, 64)
    ) -> None:
        first = widths[0]
        stem = nn.Sequential(
            nn.Conv2d(channels, first, 2 * self.BLOCK, self.BLOCK, self.BLOCK // 2, bias=False),
            nn.BatchNorm2d(first),
            nn.ReLU(inplace=True),
        )
        down = [nn.Sequential(stem, conv(first, first))]
        down += [nn.Sequential(conv(a, b, stride=2), conv(b, b)) for a, b in pairwise(widths)]
        cells = nn.Conv2d(first, outputs * self.BLOCK**2, 1)
        nn.init.constant_(cells.bias, -3.0)
        super().__init__(down, widths, nn.Sequential(cells, nn.PixelShuffle(self.BLOCK)))
        self.stride = self.BLOCK * 2 ** (len(widths) - 1)


class FineUNet(_UNet):
    """It works at full resolution and sees less far, so it goes by texture more than by shape."""

    def __init__(self, channels: int, widths: tuple[int, ...] = (16, 32, 48, 64)) -> None:
        down = [
            nn.Sequential(nn.MaxPool2d(2) if depth else nn.Identity(), conv(a, b), conv(b, b))
            for depth, (a, b) in enumerate(pairwise((channels, *widths)))
        ]
        super().__init__(down, widths, nn.Sequential(nn.Conv2d(widths[0], 1, 1)))
        self.stride = 2 ** len(widths)


class Committee(nn.Module):
    """The mean probability of its members."""

    def __init__(self, members: list[nn.Module]) -> None:
        super().__init__()
        self.members, self.stride = nn.ModuleList(members), max(each.stride for each in members)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.stack([torch.sigmoid(each(x)) for each in self.members]).mean(0)
