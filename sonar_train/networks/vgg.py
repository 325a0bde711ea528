"""ImageNet VGG16's convolutions."""

from itertools import chain, pairwise
from pathlib import Path

from torch import nn

from sonar_core.errors import reading

VGG16 = ((64, 64), (128, 128), (256, 256, 256), (512, 512, 512), (512, 512, 512))


def imagenet_convolutions(source: str) -> list[nn.Conv2d]:
    """`source` is a Hugging Face name, a .safetensors file in torchvision's layout, or `random`."""
    layers = [nn.Conv2d(a, b, 3, padding=1) for a, b in pairwise((3, *chain(*VGG16)))]
    if source == "random":
        for layer in layers:
            nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
        return layers

    from huggingface_hub import hf_hub_download
    from safetensors import safe_open

    with reading(Path(source), Exception):  # The hub's errors and the reader's share no base.
        path = (
            source
            if source.endswith(".safetensors")
            else hf_hub_download(source, "model.safetensors")
        )
        with safe_open(path, "pt") as file:
            numbers = sorted(
                {int(key.split(".")[1]) for key in list(file.keys()) if key.startswith("features.")}
            )
            for layer, number in zip(layers, numbers, strict=True):
                layer.load_state_dict(
                    {
                        name: file.get_tensor(f"features.{number}.{name}")
                        for name in ("weight", "bias")
                    }
                )
    return layers
