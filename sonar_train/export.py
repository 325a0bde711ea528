"""A trained network to a model file, and back."""

import io
import warnings
from pathlib import Path

import onnx
import torch
from torch import nn

from sonar_core.inference import METADATA_KEY, ModelCard, sealed
from sonar_core.writers.files import atomic


def stored_weights(path: Path) -> dict[str, torch.Tensor]:
    """The weights of the network inside a model file, without the sigmoid that may wrap it."""
    tensors = onnx.load_from_string(path.read_bytes()).graph.initializer
    return {
        each.name.removeprefix("0."): torch.tensor(onnx.numpy_helper.to_array(each))
        for each in tensors
    }


def export(network: nn.Module, card: ModelCard, path: Path) -> None:
    """`network` gives probabilities. The file takes any batch whose sides fit `card.stride`."""
    example = torch.zeros(1, len(card.channels), 2 * card.stride, 2 * card.stride)
    graph = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network.cpu().eval(),
            (example,),
            graph,
            input_names=["channels"],
            output_names=["probability"],
            dynamic_axes={"channels": {0: "batch", 2: "rows", 3: "columns"}},
            opset_version=17,
            do_constant_folding=False,  # The weights keep their names, for `stored_weights`.
            dynamo=False,
        )
    model = onnx.load_from_string(graph.getvalue())
    onnx.helper.set_model_props(model, {METADATA_KEY: card.to_json()})
    with atomic(path) as scratch:
        scratch.write_bytes(sealed(model.SerializeToString()))
