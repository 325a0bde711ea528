"""The target network: MB-CEDN's two branches on ResNet-18's first three stages."""

from pathlib import Path
from typing import NamedTuple

import torch
from torch import nn
from torch.nn import functional

from sonar_core.errors import reading
from sonar_perception.targets import view
from sonar_train.networks.fast_unet import conv
from sonar_train.networks.published import published_weights

WEAK = slice(view.MASK.stop, view.MASK.stop + view.MASK_FOLD**2)
"""In training there are more outputs: the bottom-up branch's own map, folded as the mask is."""
_WIDTH, _QUARTER_WIDTH, _HALF_WIDTH = 96, 32, 16
_TYPICAL_REACH_CELLS, _RARE_ODDS = 32.0, -4.0


class Features(NamedTuple):
    """Named by their size, against the input's."""

    half: torch.Tensor
    quarter: torch.Tensor
    eighth: torch.Tensor
    sixteenth: torch.Tensor


def doubled(x: torch.Tensor) -> torch.Tensor:
    return functional.interpolate(x, scale_factor=2.0)


class _Block(nn.Module):
    """Its parts have the names that published ResNet weights use."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.conv1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)
        self.bn1 = nn.BatchNorm2d(outputs)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False)
        self.bn2 = nn.BatchNorm2d(outputs)
        self.downsample: nn.Module = nn.Identity()
        if stride > 1:
            self.downsample = conv(inputs, outputs, 1, stride)[:2]

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        change = self.bn2(self.conv2(self.bn1(self.conv1(x)).relu()))
        return (self.downsample(x) + change).relu()


class _Trunk(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv1, self.bn1 = nn.Conv2d(1, 64, 7, 2, 3, bias=False), nn.BatchNorm2d(64)
        self.layer1 = nn.Sequential(_Block(64, 64), _Block(64, 64))
        self.layer2 = nn.Sequential(_Block(64, 128), _Block(128, 128))
        self.layer3 = nn.Sequential(_Block(128, 256), _Block(256, 256))

    def forward(self, grey: torch.Tensor, added: torch.Tensor) -> Features:
        """`added` joins the features at a quarter of the size."""
        with torch.no_grad():  # ImageNet's edges serve as they are, which halves a step's work.
            half = self.bn1(self.conv1(grey)).relu_()
            quarter = self.layer1(functional.max_pool2d(half, 3, 2, 1))
        quarter = quarter + added
        eighth = self.layer2(quarter)
        return Features(half, quarter, eighth, self.layer3(eighth))


class _TopDown(nn.Module):
    """Whether there is a target, its box, and its rough mask. It learns from labels."""

    def __init__(self) -> None:
        super().__init__()
        self.narrow = conv(256, _WIDTH, 1)
        self.context = nn.Sequential(
            conv(_WIDTH, _WIDTH, 3, 2), conv(_WIDTH, _WIDTH), conv(_WIDTH, _WIDTH)
        )
        self.middle = conv(_WIDTH, _WIDTH)
        self.detail = conv(128, _WIDTH, 1)
        self.last = conv(_WIDTH, _WIDTH)
        self.head = nn.Conv2d(_WIDTH, view.REACH.stop, 1)
        nn.init.zeros_(self.head.bias)

    def forward(self, features: Features) -> tuple[torch.Tensor, torch.Tensor]:
        """Its features, and the score and reach."""
        coarse = self.narrow(features.sixteenth)
        coarse = self.middle(coarse + doubled(self.context(coarse)))
        own = self.last(self.detail(features.eighth) + doubled(coarse))
        score, reach = self.head(own).float().split([1, 4], 1)
        reach = _TYPICAL_REACH_CELLS * reach.clamp(-4, 3).exp()
        return own, torch.cat([score + _RARE_ODDS, reach], 1)


class _BottomUp(nn.Module):
    """Edges, from the trunk's first layers. Its own map learns from the weak detectors, and
    its mask, which the other branch guides, from labels."""

    def __init__(self) -> None:
        super().__init__()
        self.guide = conv(_WIDTH, _QUARTER_WIDTH, 1)
        self.from_quarter = conv(64, _QUARTER_WIDTH, 1)
        self.quarter = nn.Sequential(
            conv(_QUARTER_WIDTH, _QUARTER_WIDTH), conv(_QUARTER_WIDTH, _HALF_WIDTH, 1)
        )
        self.from_half = nn.Conv2d(64, _HALF_WIDTH, 1, bias=False)
        self.at_half = nn.Sequential(nn.ReLU(), conv(_HALF_WIDTH, _HALF_WIDTH))
        self.mask, self.weak = nn.Conv2d(_HALF_WIDTH, 1, 1), nn.Conv2d(_HALF_WIDTH, 1, 1)

    def forward(self, features: Features, guide: torch.Tensor) -> torch.Tensor:
        quarter = self.quarter(self.from_quarter(features.quarter) + doubled(self.guide(guide)))
        half = self.at_half(self.from_half(features.half) + doubled(quarter))
        maps = (
            torch.cat([self.mask(half), self.weak(half)], 1) if self.training else self.mask(half)
        )
        return functional.pixel_unshuffle(maps.float(), view.MASK_FOLD)


class TargetNetwork(nn.Module):
    stride = 32

    def __init__(self) -> None:
        super().__init__()
        self.trunk = _Trunk()
        blend = nn.Conv2d(_QUARTER_WIDTH, 64, 1, bias=False)
        nn.init.zeros_(blend.weight)
        self.sonar = nn.Sequential(
            nn.Conv2d(len(view.CHANNELS), _QUARTER_WIDTH, 6, 4, 1), nn.ReLU(), blend
        )
        """Filters for what ImageNet's weights know nothing of: speckle, aspect and coverage."""
        self.top_down, self.bottom_up = _TopDown(), _BottomUp()

    def start_from(self, resnet: str) -> None:
        weights = published_weights(resnet)
        with reading(Path(resnet), KeyError, RuntimeError):
            weights["conv1.weight"] = weights["conv1.weight"].float().sum(1, keepdim=True)
            self.trunk.load_state_dict({name: weights[name] for name in self.trunk.state_dict()})

    def features(self, x: torch.Tensor) -> Features:
        return self.trunk(x[:, :1], self.sonar(x))

    def decoded(self, features: Features) -> torch.Tensor:
        guide, boxes = self.top_down(features)
        return torch.cat([boxes, self.bottom_up(features, guide)], 1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.decoded(self.features(x))
