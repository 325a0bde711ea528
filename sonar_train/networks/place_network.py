"""The paper's matcher: five convolutions to 512 values, then two fully connected layers."""

from itertools import pairwise

from torch import nn

from sonar_train.networks.fast_unet import conv


def place_network(places: int, widths: tuple[int, ...] = (16, 32, 64, 128, 512)) -> nn.Sequential:
    """A 224 x 224 region to a logit for each place. The 7 x 7 map is averaged to its 512 values."""
    blocks = (nn.Sequential(conv(a, b), nn.MaxPool2d(2)) for a, b in pairwise((1, *widths)))
    return nn.Sequential(
        *blocks,
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(widths[-1], 256),
        nn.BatchNorm1d(256),
        nn.ReLU(inplace=True),
        nn.Linear(256, places),
    )
