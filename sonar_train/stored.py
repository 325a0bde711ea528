"""A network's weights, kept in its model file beside the graph, so that training can go on."""

from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from torch import nn

from sonar_core.errors import InputError, reading

_WEIGHT, _STEP = "stored weight ", "stored step "
"""A weight is its stored values times its stored step."""
_FILTER_AXES, _LEVELS = 4, 127


def store_weights(network: nn.Module, graph: onnx.GraphProto) -> None:
    """Filters, which are nearly all of them, take a byte a value."""
    for name, tensor in network.state_dict().items():
        values = tensor.cpu().numpy()
        step = np.ones((), values.dtype)
        if values.ndim == _FILTER_AXES:
            step = np.abs(values).max(axis=(1, 2, 3), keepdims=True).clip(1e-30) / _LEVELS
            values = (values / step).round().astype(np.int8)
        graph.initializer.append(numpy_helper.from_array(values, _WEIGHT + name))
        graph.initializer.append(numpy_helper.from_array(step, _STEP + name))


def stored_weights(path: Path) -> dict[str, torch.Tensor]:
    """Without the sigmoid that may wrap the network."""
    tensors = onnx.load_from_string(path.read_bytes()).graph.initializer
    arrays = {each.name: numpy_helper.to_array(each) for each in tensors}
    names = [each.removeprefix(_WEIGHT) for each in arrays if each.startswith(_WEIGHT)]
    return {
        name.removeprefix("0."): torch.tensor(arrays[_WEIGHT + name] * arrays[_STEP + name])
        for name in names
    }


def load_stored(network: nn.Module, path: Path) -> None:
    with reading(path):
        weights = stored_weights(path)
        if different := weights.keys() ^ network.state_dict().keys():
            raise InputError(f"is another network than this one: they differ in {min(different)}")
    network.load_state_dict(weights)
