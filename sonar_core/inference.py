"""Runs a model file in ONNX Runtime."""

import json
import zlib
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np
import onnxruntime

from sonar_core.errors import InputError, reading
from sonar_core.tiling import tiles

FORMAT_VERSION = 1
METADATA_KEY = "sonar_auv"
CHECKSUM_KEY, _CHECKSUM_DIGITS, _CHECKSUM_ENTRY_BYTES = "sonar_auv_crc32", 8, 29
"""A model file ends with that metadata entry: a flipped bit in a weight would go unnoticed."""
_TILE, _CONTEXT = 1024, 64

onnxruntime.disable_telemetry_events()  # For a program that imported it before this package.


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
    """Not used. Stored cards have it."""
    score_weights: list[float] = field(default_factory=list)
    """For a geohazard model: the weight of each part of an object's evidence, in log odds."""

    def __post_init__(self) -> None:
        finest_m, coarsest_m = self.resolution_m
        if not (
            0 <= finest_m <= coarsest_m and 0 <= self.threshold <= 1 and 1 <= self.stride <= 1024
        ):
            raise InputError("damaged: its resolutions, threshold or stride make no sense")

    def to_json(self) -> str:
        return json.dumps({"format_version": FORMAT_VERSION, **asdict(self)})


def checksum(model: bytes) -> str:
    return f"{zlib.crc32(model):0{_CHECKSUM_DIGITS}x}"


def _is_damaged(data: bytes) -> bool:
    body, entry = data[:-_CHECKSUM_ENTRY_BYTES], data[-_CHECKSUM_ENTRY_BYTES:]
    return CHECKSUM_KEY.encode() in entry and not entry.endswith(checksum(body).encode())


class Model:
    def __init__(self, path: Path, task: str = "", threads: int = 1) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 4
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        wanted = ("CUDAExecutionProvider", "CPUExecutionProvider")
        providers = [name for name in wanted if name in onnxruntime.get_available_providers()]
        with reading(path, ValueError, TypeError, KeyError, AttributeError):
            data = path.read_bytes()
            if _is_damaged(data):
                raise InputError("damaged, or changed since it was trained")
            try:
                self._session = onnxruntime.InferenceSession(data, options, providers)
            except Exception:  # ONNX Runtime's errors share no narrower base.
                raise InputError("not a model, or a damaged one") from None
            metadata = self._session.get_modelmeta().custom_metadata_map
            if METADATA_KEY not in metadata:
                raise InputError("not a sonar_auv model, or a cut-off one")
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
    whole = None
    for rows, columns in tiles(channels.shape[1:], side, _CONTEXT):
        tile = channels[:, rows.whole, columns.whole]
        _, height, width = tile.shape
        output = run(np.pad(tile, ((0, 0), (0, -height % stride), (0, -width % stride))))
        if whole is None:
            whole = np.empty((len(output), *channels.shape[1:]), output.dtype)
        whole[:, rows.core, columns.core] = output[:, rows.inner, columns.inner]
    assert whole is not None
    return whole
