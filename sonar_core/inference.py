"""Runs a model file in ONNX Runtime."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import onnxruntime

from sonar_core.errors import InputError, reading

FORMAT_VERSION = 1
METADATA_KEY = "sonar_auv"
_TILE, _CONTEXT = 1024, 96


@dataclass(frozen=True)
class ModelCard:
    """What a model file says about itself."""

    task: str
    channels: list[str]
    resolution_m: list[float]
    """The finest and coarsest cells that it was trained on."""
    threshold: float
    stride: int
    """The sides of its input are multiples of this."""
    recipe: dict[str, str | int | float]
    region_share: float = 1.0
    """A large region reaches out to this share of the threshold."""

    def to_json(self) -> str:
        return json.dumps({"format_version": FORMAT_VERSION, **asdict(self)})


class Model:
    def __init__(self, path: Path, task: str = "", threads: int = 1) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 4
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        wanted = ("CUDAExecutionProvider", "CPUExecutionProvider")
        providers = [name for name in wanted if name in onnxruntime.get_available_providers()]
        with reading(path, Exception):  # ONNX Runtime's errors share no narrower base.
            self._session = onnxruntime.InferenceSession(path.read_bytes(), options, providers)
            metadata = self._session.get_modelmeta().custom_metadata_map
            if METADATA_KEY not in metadata:
                raise InputError("not a sonar_auv model")
            card = json.loads(metadata[METADATA_KEY])
            if card.pop("format_version") > FORMAT_VERSION:
                raise InputError("made by a newer sonar_auv; upgrade to use it")
            self.card = ModelCard(**card)
            if task and self.card.task != task:
                raise InputError(f"a {self.card.task} model, where a {task} model is needed")

    def run(self, batch: np.ndarray) -> np.ndarray:
        return self._session.run(None, {"channels": batch})[0]

    def segment(self, channels: np.ndarray) -> np.ndarray:
        """(outputs, rows, columns) for (channels, rows, columns)."""
        return tiled(lambda tile: self.run(tile[None])[0], channels, self.card.stride, _TILE)


def tiled(
    run: Callable[[np.ndarray], np.ndarray], channels: np.ndarray, stride: int, side: int
) -> np.ndarray:
    """`run` over overlapping tiles, each padded to a multiple of `stride`."""
    bands = []
    for top in range(0, channels.shape[1], side):
        band = []
        for left in range(0, channels.shape[2], side):
            up, back, reach = min(top, _CONTEXT), min(left, _CONTEXT), side + _CONTEXT
            tile = channels[:, top - up : top + reach, left - back : left + reach]
            _, rows, columns = tile.shape
            output = run(np.pad(tile, ((0, 0), (0, -rows % stride), (0, -columns % stride))))
            band.append(output[:, up : min(up + side, rows), back : min(back + side, columns)])
        bands.append(band)
    return np.block(bands)
