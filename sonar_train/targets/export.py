"""The target network to a model file, with weights of 16 bits so that it is half the size."""

from pathlib import Path

import numpy as np
import onnx

from sonar_core.inference import ModelCard, sealed
from sonar_core.writers.files import atomic
from sonar_perception.targets.search import CELLS_M
from sonar_perception.targets.view import CHANNELS
from sonar_train.export import export
from sonar_train.targets.network import TargetNetwork

THRESHOLD = 0.3
"""Below even odds, since a missed wreck costs more than a false one."""
_FILTER_AXES = 4


def export_targets(
    network: TargetNetwork, recipe: dict[str, str | int | float], path: Path
) -> None:
    card = ModelCard(
        "targets", CHANNELS, [CELLS_M[0], CELLS_M[-1]], THRESHOLD, network.stride, recipe
    )
    with atomic(path) as scratch:
        export(network, card, scratch)
        model = onnx.load_from_string(scratch.read_bytes())
        del model.metadata_props[1:]  # Its checksum.
        for weight in (each for each in model.graph.initializer if len(each.dims) == _FILTER_AXES):
            name, half = weight.name, onnx.numpy_helper.to_array(weight).astype(np.float16)
            weight.CopyFrom(onnx.numpy_helper.from_array(half, f"{name}.half"))
            cast = onnx.helper.make_node("Cast", [weight.name], [name], to=onnx.TensorProto.FLOAT)
            model.graph.node.insert(0, cast)
        scratch.write_bytes(sealed(model.SerializeToString()))
