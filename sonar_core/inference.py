"""Runs a model file in ONNX Runtime."""

import json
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

    def to_json(self) -> str:
        return json.dumps({"format_version": FORMAT_VERSION, **asdict(self)})


class Model:
    def __init__(self, path: Path, task: str, threads: int) -> None:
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
            if self.card.task != task:
                raise InputError(f"a {self.card.task} model, where a {task} model is needed")

    def segment(self, channels: np.ndarray) -> np.ndarray:
        """(rows, columns) probabilities for (channels, rows, columns), in overlapping tiles."""
        _, rows, columns = channels.shape
        probability = np.empty((rows, columns), np.float32)
        for top in range(0, rows, _TILE):
            for left in range(0, columns, _TILE):
                up, back = min(top, _CONTEXT), min(left, _CONTEXT)
                reach = _TILE + _CONTEXT
                tile = self._run(channels[:, top - up : top + reach, left - back : left + reach])
                kept = tile[up : up + _TILE, back : back + _TILE]
                probability[top : top + _TILE, left : left + _TILE] = kept
        return probability

    def _run(self, tile: np.ndarray) -> np.ndarray:
        _, rows, columns = tile.shape
        padding = ((0, 0), (0, -rows % self.card.stride), (0, -columns % self.card.stride))
        (output,) = self._session.run(None, {"channels": np.pad(tile, padding)[None]})
        return output[0, 0, :rows, :columns]
