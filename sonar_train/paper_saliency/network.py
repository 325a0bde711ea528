"""Sledge et al.'s multi-branch convolutional encoder-decoder, with its width as a setting."""

from itertools import chain

import torch
from torch import nn
from torch.nn import functional

from sonar_train.networks.vgg import imagenet_convolutions

OUTPUTS = ("saliency", "supervised", "unsupervised")
"""The network's channels: all are logits."""
_VGG13_IN_VGG16 = (0, 1, 2, 3, 4, 5, 7, 8, 10, 11)
_POOLED_BLOCKS, _GUESSING_BLOCKS = 3, 4
_VOTER_CELLS, _FEWEST_ALIKE, _VOTE_GAIN = 7, 0.01, 4
_RARE_ODDS, _GATE_ODDS = -3.0, -2
"""At first it expects few targets, and mostly goes by the supervised branch."""


def _layer(inputs: int, outputs: int, dilation: int = 1, size: int = 3) -> nn.Sequential:
    layer = nn.Conv2d(inputs, outputs, size, 1, dilation * (size // 2), dilation, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs), nn.LeakyReLU(0.1, inplace=True))


def _unpool(x: torch.Tensor) -> torch.Tensor:
    return functional.interpolate(x, scale_factor=2.0)


class Encoder(nn.Module):
    """VGG13 with average pooling. Its last two strides are dilations, so it ends at an eighth."""

    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        self.widths = [width * each for each in (1, 2, 4, 8, 8)]
        ins, dilations = [channels, *self.widths], (1, 1, 1, 1, 2)
        self.blocks = nn.ModuleList(
            nn.Sequential(_layer(a, b, d), _layer(b, b, d))
            for a, b, d in zip(ins, self.widths, dilations, strict=False)
        )
        self.sides = nn.ModuleList(
            nn.Sequential(
                _layer(each, 2 * width),
                _layer(2 * width, 2 * width, size=1),
                nn.Conv2d(2 * width, 1, 1),
            )
            for each in self.widths[:_GUESSING_BLOCKS]
        )

    def forward(self, x: torch.Tensor) -> tuple[torch.Tensor, list[torch.Tensor]]:
        """The bottleneck, with a saliency guess from each scale, and the first three blocks."""
        skips, guesses = [], []
        for depth, block in enumerate(self.blocks):
            x = block(x)
            if depth < _POOLED_BLOCKS:
                skips.append(x)
                x = functional.avg_pool2d(x, 2)
            if depth < _GUESSING_BLOCKS:
                poolings_to_come = max(_POOLED_BLOCKS - 1 - depth, 0)
                guesses.append(self.sides[depth](functional.avg_pool2d(x, 2**poolings_to_come)))
        return torch.cat([x, *guesses], 1), skips

    def start_from(self, vgg: str, fold: int) -> None:
        """VGG13's layers are VGG16's without three. A slim encoder takes the strongest filters."""
        source, kept = imagenet_convolutions(vgg), None
        for layer, index in zip(chain(*self.blocks), _VGG13_IN_VGG16, strict=True):
            weight, own = source[index].weight.data, layer[0].weight.data
            # The first layer's colour filters become one grey filter, for the intensity channel.
            grey = weight.sum(1, keepdim=True).expand(-1, fold**2, -1, -1)
            weight = grey if kept is None else weight[:, kept]
            kept = weight.flatten(1).norm(dim=1).argsort(descending=True)[: len(own)].sort().values
            own[:, : weight.shape[1]] = weight[kept] * own.std() / weight[kept].std()


class Decoder(nn.Module):
    """With stride 1, a transposed convolution is a convolution, so these are plain ones."""

    def __init__(self, widths: list[int], skips: bool) -> None:
        super().__init__()
        self._skips = skips
        wide = widths[2]
        self.context = nn.Sequential(
            _layer(widths[-1] + _GUESSING_BLOCKS, wide, 4), _layer(wide, wide, 8)
        )
        self.direct = _layer(widths[-1] + _GUESSING_BLOCKS, wide, size=1)
        self.narrow = nn.ModuleList(
            _layer(a, b) for a, b in ((wide, wide), (wide, widths[1]), (widths[1], widths[0]))
        )
        self.head = nn.Conv2d(widths[0], 1, 1)

    def forward(
        self, x: torch.Tensor, skips: list[torch.Tensor]
    ) -> tuple[torch.Tensor, torch.Tensor]:
        x = self.direct(x) + self.context(x)
        for narrow, skip in zip(self.narrow, reversed(skips), strict=True):
            x = _unpool(narrow(x))
            if self._skips:
                x = x + skip
        return x, self.head(x)


class Parser(nn.Module):
    """Deep parsing: one mean-field step of a random field, done by convolutions in a single pass.

    Neighbours vote on a cell's label with a weight that falls as their features differ from its.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.edges = nn.Conv2d(width, 1, 1)
        self.compatibility = nn.Conv2d(4, 1, 3, padding=1)
        self.register_buffer(
            "box", torch.full((3, 1, _VOTER_CELLS, _VOTER_CELLS), _VOTER_CELLS**-2)
        )
        nn.init.zeros_(self.compatibility.weight)

    def forward(self, logits: torch.Tensor, features: torch.Tensor) -> torch.Tensor:
        belief, side = torch.sigmoid(logits), torch.sigmoid(self.edges(features))
        # Two cells are alike as far as they lie on the same side of a learned edge map.
        planes = torch.cat([belief * side, side, belief], 1)
        means = functional.conv2d(planes, self.box, padding=_VOTER_CELLS // 2, groups=len(self.box))
        agreeing, share, mean = means.split(1, 1)
        for_it = side * agreeing + (1 - side) * (mean - agreeing)
        alike = side * share + (1 - side) * (1 - share)
        vote = for_it / (alike + _FEWEST_ALIKE)
        opinions = torch.cat([vote, mean, belief, side], 1) - 0.5
        return logits + _VOTE_GAIN * self.compatibility(opinions)


class MbCedn(nn.Module):
    """Width 64 and fold 1 are the paper's.

    Each `fold` x `fold` cells enter as the channels of one. That loses no pixel, and at 2 it
    takes a quarter of the work and sees twice as far.
    """

    def __init__(self, channels: int, width: int, fold: int = 1) -> None:
        super().__init__()
        self.stride, self._fold = 8 * fold, fold
        self.encoder = Encoder(channels * fold**2, width)
        self.supervised = Decoder(self.encoder.widths, skips=False)
        self.unsupervised = Decoder(self.encoder.widths, skips=True)
        self.merge = nn.Sequential(_layer(2 * width, width), nn.Conv2d(width, 2, 1))
        self.parser = Parser(width)
        nn.init.constant_(self.supervised.head.bias, _RARE_ODDS)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """(batch, OUTPUTS, rows, columns)."""
        bottleneck, skips = self.encoder(functional.pixel_unshuffle(x, self._fold))
        top_down, supervised = self.supervised(bottleneck, skips)
        bottom_up, unsupervised = self.unsupervised(bottleneck, skips)
        gate, detail = self.merge(torch.cat([top_down, bottom_up], 1)).split(1, 1)
        merged = (
            supervised + torch.sigmoid(gate + _GATE_ODDS) * (unsupervised - supervised) + detail
        )
        logits = torch.cat([self.parser(merged, bottom_up), supervised, unsupervised], 1)
        return functional.interpolate(
            logits.float().contiguous(), scale_factor=float(self._fold), mode="bilinear"
        )
