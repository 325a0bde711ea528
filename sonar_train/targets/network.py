"""The target network: ResNet-18's first three stages, and a head that draws boxes and masks."""

from pathlib import Path

import torch
from torch import nn
from torch.nn import functional

from sonar_core.errors import reading
from sonar_perception.targets.view import OUTPUT_CELLS, OUTPUTS
from sonar_train.networks.fast_unet import conv

_WIDTH = 80
_TYPICAL_REACH_CELLS, _RARE = 32.0, -4.0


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

    def forward(self, grey: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Features at an eighth and at a sixteenth of its size."""
        stem = functional.max_pool2d(self.bn1(self.conv1(grey)).relu(), 3, 2, 1)
        eighth = self.layer2(self.layer1(stem))
        return eighth, self.layer3(eighth)


class TargetNetwork(nn.Module):
    stride = 32

    def __init__(self) -> None:
        super().__init__()
        self.trunk = _Trunk()
        self.narrow = conv(256, _WIDTH, 1)
        self.context = nn.Sequential(conv(_WIDTH, _WIDTH, 3, 2), conv(_WIDTH, _WIDTH))
        self.middle = conv(_WIDTH, _WIDTH)
        self.detail = conv(128 + 1, _WIDTH, 1)
        self.head = nn.Sequential(conv(_WIDTH, _WIDTH), nn.Conv2d(_WIDTH, len(OUTPUTS), 1))
        nn.init.zeros_(self.head[-1].bias)

    def start_from(self, resnet: str) -> None:
        """A Hugging Face name or a .safetensors file. Its first stage is then left as it is."""
        from huggingface_hub import hf_hub_download
        from safetensors.torch import load_file

        with reading(Path(resnet), Exception):  # The hub's errors and the reader's share no base.
            is_file = resnet.endswith(".safetensors")
            weights = load_file(resnet if is_file else hf_hub_download(resnet, "model.safetensors"))
            weights["conv1.weight"] = weights["conv1.weight"].sum(1, keepdim=True)
            self.trunk.load_state_dict({name: weights[name] for name in self.trunk.state_dict()})
        for part in (self.trunk.conv1, self.trunk.bn1, self.trunk.layer1):
            part.requires_grad_(False)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        eighth, sixteenth = self.trunk(x[:, :1])
        coarse = self.narrow(sixteenth)
        coarse = self.middle(coarse + _doubled(self.context(coarse)))
        valid = functional.avg_pool2d(x[:, 1:], OUTPUT_CELLS).to(eighth.dtype)
        outputs = self.head(self.detail(torch.cat([eighth, valid], 1)) + _doubled(coarse)).float()
        score, reach, mask = outputs.split([1, 4, 1], 1)
        return torch.cat([score + _RARE, _TYPICAL_REACH_CELLS * reach.clamp(-4, 3).exp(), mask], 1)


def _doubled(x: torch.Tensor) -> torch.Tensor:
    return functional.interpolate(x, scale_factor=2.0)
