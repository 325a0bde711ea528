"""The student and the teacher of Steele's proxy-label method."""

from itertools import pairwise

import torch
from torch import nn
from torch.nn import functional

from sonar_train.networks.fast_unet import conv
from sonar_train.networks.vgg import VGG16, imagenet_convolutions


def _double(inputs: int, outputs: int) -> nn.Sequential:
    first, second = (
        nn.Conv2d(inputs, outputs, 3, padding=1),
        nn.Conv2d(outputs, outputs, 3, padding=1),
    )
    for each in (first, second):
        nn.init.kaiming_normal_(each.weight, nonlinearity="relu")
    return nn.Sequential(
        first, nn.ReLU(inplace=True), nn.Dropout2d(0.1), second, nn.ReLU(inplace=True)
    )


def _head(inputs: int) -> nn.Conv2d:
    """It starts by expecting few hazards, or a short run would end marking everything."""
    head = nn.Conv2d(inputs, 1, 1)
    nn.init.constant_(head.bias, -2.0)
    return head


class PaperStudent(nn.Module):
    """18 convolutions: 535,793 parameters with three input channels."""

    stride = 8

    def __init__(self, channels: int, widths: tuple[int, ...] = (16, 32, 64, 128)) -> None:
        super().__init__()
        self.down = nn.ModuleList(_double(a, b) for a, b in pairwise((channels, *widths)))
        self.grow = nn.ModuleList(nn.ConvTranspose2d(b, a, 3, 2, 1, 1) for a, b in pairwise(widths))
        self.up = nn.ModuleList(_double(2 * width, width) for width in widths[:-1])
        self.head = _head(widths[0])

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        skips: list[torch.Tensor] = []
        for block in self.down:
            x = block(functional.max_pool2d(x, 2) if skips else x)
            skips.append(x)
        for grow, block, skip in reversed(list(zip(self.grow, self.up, skips, strict=False))):
            x = block(torch.cat([skip, grow(x)], 1))
        return self.head(x)


class Teacher(nn.Module):
    """A U-Net on VGG16, frozen but for its last two convolutions. It sees one channel."""

    stride = 16
    _WIDTHS = (16, 32, 64, 64, 96)

    def __init__(self, vgg: str) -> None:
        super().__init__()
        self.layers = nn.ModuleList(imagenet_convolutions(vgg)).requires_grad_(False)
        self.layers[-2:].requires_grad_(True)
        self.narrow = nn.ModuleList(
            conv(block[-1], width, 1) for block, width in zip(VGG16, self._WIDTHS, strict=True)
        )
        self.up = nn.ModuleList(conv(a + b, a) for a, b in pairwise(self._WIDTHS))
        self.head = _head(self._WIDTHS[0])

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x, layers = x[:, :1].expand(-1, 3, -1, -1) * 1.5, iter(self.layers)
        skips: list[torch.Tensor] = []
        for block, narrow in zip(VGG16, self.narrow, strict=True):
            x = functional.max_pool2d(x, 2) if skips else x
            for _ in block:
                x = functional.relu(next(layers)(x), inplace=True)
            skips.append(narrow(x))
        x = skips.pop()
        for block, skip in reversed(list(zip(self.up, skips, strict=True))):
            x = block(torch.cat([skip, functional.interpolate(x, scale_factor=2.0)], 1))
        return self.head(x)
