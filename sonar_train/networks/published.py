"""The weights of published networks, from which training starts."""

from pathlib import Path

import torch

from sonar_core.errors import reading


def published_weights(name: str) -> dict[str, torch.Tensor]:
    """`name` is a model's on Hugging Face, or a .safetensors file's."""
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file

    with reading(Path(name), Exception):  # The hub's errors and the reader's share no base.
        is_file = name.endswith(".safetensors")
        return load_file(name if is_file else hf_hub_download(name, "model.safetensors"))
