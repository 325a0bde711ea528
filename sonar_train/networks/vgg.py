"""ImageNet VGG16's convolutions."""

from itertools import chain, pairwise
from pathlib import Path

from torch import nn

from sonar_core.errors import reading
from sonar_train.networks.published import published_weights

VGG16 = ((64, 64), (128, 128), (256, 256, 256), (512, 512, 512), (512, 512, 512))


def imagenet_convolutions(source: str) -> list[nn.Conv2d]:
    """`source` is a Hugging Face name, a .safetensors file in torchvision's layout, or `random`."""
    layers = [nn.Conv2d(a, b, 3, padding=1) for a, b in pairwise((3, *chain(*VGG16)))]
    if source == "random":
        for layer in layers:
            nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
        return layers

    weights = published_weights(source)
    with reading(Path(source), KeyError, ValueError, RuntimeError):
        numbers = {int(key.split(".")[1]) for key in weights if key.startswith("features.")}
        for layer, number in zip(layers, sorted(numbers), strict=True):
            own = {name: weights[f"features.{number}.{name}"] for name in ("weight", "bias")}
            layer.load_state_dict(own)
    return layers
