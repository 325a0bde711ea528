"""A network's graph with its inner layers in 8-bit arithmetic, which is about twice as fast."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import onnx
from onnxruntime import quantization

_LAYERS = ["Conv", "Relu", "Add", "Resize"]
_MIN_WIDTH = 32
"""A layer with fewer inputs or outputs, as on the picture itself, is no faster in 8 bits."""


class _Examples(quantization.CalibrationDataReader):
    def __init__(self, batches: Iterable[np.ndarray]) -> None:
        self._feeds = ({"channels": np.ascontiguousarray(each)} for each in batches)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self._feeds, None)


def in_eight_bits(model: onnx.ModelProto, examples: Iterable[np.ndarray]) -> onnx.ModelProto:
    """The `examples` are batches of inputs, which show the range that each layer must hold."""
    with tempfile.TemporaryDirectory() as folder:
        plain, folded, quantised = (Path(folder) / f"{each}.onnx" for each in range(3))
        onnx.save(model, plain)
        quantization.quant_pre_process(plain, folded, skip_symbolic_shape=True)
        quantization.quantize_static(
            folded,
            quantised,
            _Examples(examples),
            op_types_to_quantize=_LAYERS,
            nodes_to_quantize=_inner_layers(onnx.load(folded).graph),
            per_channel=True,
            reduce_range=True,  # Without VNNI, an x86 processor overflows on full 8-bit weights.
            activation_type=quantization.QuantType.QUInt8,
        )
        return onnx.load(quantised)


def _inner_layers(graph: onnx.GraphProto) -> list[str]:
    """From the first wide filters on. The last filters and what they give keep their precision."""
    shapes, filtered = {each.name: each.dims for each in graph.initializer}, _filtered(graph)
    names: list[str] = []
    quantised: set[str] = set()
    for node in graph.node:
        if node.op_type == "Conv":
            gains = min(shapes[node.input[1]][:2]) >= _MIN_WIDTH
        else:
            gains = not quantised.isdisjoint(node.input)
        if gains and not filtered.isdisjoint(node.output):
            names.append(node.name)
            quantised.update(node.output)
    return names


def _filtered(graph: onnx.GraphProto) -> set[str]:
    """The tensors that go through a filter, sooner or later."""
    tensors: set[str] = set()
    for node in reversed(graph.node):
        if node.op_type == "Conv" or not tensors.isdisjoint(node.output):
            tensors.update(node.input)
    return tensors
