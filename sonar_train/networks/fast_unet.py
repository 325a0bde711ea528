"""The shipped geohazard network."""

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
