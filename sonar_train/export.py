"""A trained network to a model file, and back."""

import io
import warnings
from pathlib import Path

import onnx
import torch
from torch import nn

from sonar_core.errors import InputError, reading
from sonar_core.inference import CHECKSUM_KEY, METADATA_KEY, ModelCard, checksum
from sonar_core.writers.files import atomic

_FILTER_AXES, _HALF = 4, ".half"


def stored_weights(path: Path) -> dict[str, torch.Tensor]:
    """The weights of the network inside a model file, without the sigmoid that may wrap it."""
    tensors = onnx.load_from_string(path.read_bytes()).graph.initializer
    return {
        each.name.removeprefix("0.").removesuffix(_HALF): torch.tensor(
            onnx.numpy_helper.to_array(each)
        )
        for each in tensors
    }


def load_stored(network: nn.Module, path: Path, optional: tuple[str, ...] = ()) -> None:
    """Only the weights whose names start with one of `optional` may stay as they are."""
    with reading(path, RuntimeError):
        missing, spare = network.load_state_dict(stored_weights(path), strict=False)
        # A file does not keep count of the batches that a norm has seen.
        needed = [name for name in missing if not name.endswith("num_batches_tracked")]
        if wrong := [name for name in needed if not name.startswith(optional)] + spare:
            raise InputError(f"is another network than this one: they differ in {wrong[0]}")


def export(network: nn.Module, card: ModelCard, path: Path, half_filters: bool = False) -> None:
    """The file takes any batch whose sides fit `card.stride`. `half_filters` halves its size."""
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
    if half_filters:
        _store_filters_in_16_bits(model.graph)
    onnx.helper.set_model_props(model, {METADATA_KEY: card.to_json()})
    with atomic(path) as scratch:
        scratch.write_bytes(sealed(model.SerializeToString()))


def sealed(model: bytes) -> bytes:
    """Two serialized models read as one, so the checksum can follow what it sums."""
    last = onnx.ModelProto()
    onnx.helper.set_model_props(last, {CHECKSUM_KEY: checksum(model)})
    return model + last.SerializeToString()


def _store_filters_in_16_bits(graph: onnx.GraphProto) -> None:
    """They become 32 bits again when the model is opened."""
    for weight in (each for each in graph.initializer if len(each.dims) == _FILTER_AXES):
        name, half = weight.name, onnx.numpy_helper.to_array(weight).astype("f2")
        weight.CopyFrom(onnx.numpy_helper.from_array(half, name + _HALF))
        cast = onnx.helper.make_node("Cast", [weight.name], [name], to=onnx.TensorProto.FLOAT)
        graph.node.insert(0, cast)
