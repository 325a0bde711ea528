"""A trained network to a model file."""

import io
import warnings
from collections.abc import Sequence
from pathlib import Path

import onnx
import torch
from torch import nn

from sonar_core.inference import CHECKSUM_KEY, METADATA_KEY, ModelCard, checksum
from sonar_core.writers.files import atomic
from sonar_train.eight_bit import in_eight_bits
from sonar_train.stored import store_weights


def export(
    network: nn.Module, card: ModelCard, path: Path, examples: Sequence[torch.Tensor] = ()
) -> None:
    """The file takes any batch whose sides fit `card.stride`.

    With `examples`, which are batches of inputs, it runs in 8 bits and also stores the weights.
    """
    blank = torch.zeros(1, len(card.channels), 2 * card.stride, 2 * card.stride)
    graph = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network.cpu().eval(),
            (blank,),
            graph,
            input_names=["channels"],
            output_names=["probability"],
            dynamic_axes={"channels": {0: "batch", 2: "rows", 3: "columns"}},
            opset_version=17,
            dynamo=False,
        )
    model = onnx.load_from_string(graph.getvalue())
    if examples:
        model = in_eight_bits(model, (each.cpu().numpy() for each in examples))
        store_weights(network, model.graph)
    onnx.helper.set_model_props(model, {METADATA_KEY: card.to_json()})
    with atomic(path) as scratch:
        scratch.write_bytes(sealed(model.SerializeToString()))


def sealed(model: bytes) -> bytes:
    """Two serialized models read as one, so the checksum can follow what it sums."""
    last = onnx.ModelProto()
    onnx.helper.set_model_props(last, {CHECKSUM_KEY: checksum(model)})
    return model + last.SerializeToString()
