"""Batches of frames with true masks, and of frames with proxy labels."""

from collections.abc import Sequence

import numpy as np
import torch

from sonar_train.geohazard.crops import PLACES, Atlas, spliced
from sonar_train.geohazard.draws import Draws
from sonar_train.loop import DEVICE, Batch
from sonar_train.samples import Sample

_TRUE_SHARE = 1 / 3
"""Of the crops, however few the masks are."""
_NEAR_HAZARD, _SPLICED = 0.35, 0.6


class MaskBatches:
    """Each call gives the input, the truth and the weight."""

    def __init__(
        self,
        labelled: Sequence[Sample],
        proxies: Sequence[Sample],
        channels: dict[str, int],
        shape: tuple[int, int],
        cells: int,
        mirrored: float,
    ) -> None:
        """`channels` gives each one's place in a sample. A batch has about so many `cells`."""
        self._names, self._shape, self._mirrored = list(channels), shape, mirrored
        self._pictures = max(2, round(cells / np.prod(shape)))
        planes = [
            [*(each.channels[index] for index in channels.values()), each.truth, each.weight]
            for each in (*labelled, *proxies)
        ]
        self._atlas, rng = Atlas(planes, DEVICE), np.random.default_rng(0)
        places = _places(labelled, round(_TRUE_SHARE * PLACES), shape, rng)
        if proxies:
            others = _places(proxies, PLACES - len(places), shape, rng)
            places = np.r_[places, others + np.array([len(labelled), 0, 0])]
        self._places = torch.tensor(places, dtype=torch.float32, device=DEVICE)

    def __call__(self, _: np.random.Generator) -> Batch:
        crops = spliced(self._crops(2 * self._pictures), _SPLICED)
        return crops[:, :-2], crops[:, -2:-1], crops[:, -1:]

    def _crops(self, count: int) -> torch.Tensor:
        draws = Draws(count, self._atlas.device)
        places = self._places[draws.indices(len(self._places))]
        planes, mirror = self._atlas.cut(places, self._shape, self._mirrored)
        speckle = draws.noise(*self._shape) * draws.uniform(0, 0.15) * draws.chance(0.5)
        gain, offset = draws.log_uniform(0.82, 1.22), draws.uniform(-0.3, 0.3)
        for index, name in enumerate(self._names):
            if name == "look":
                planes[:, index] *= mirror
            elif name.endswith(("amplitude", "intensity")):
                planes[:, index] = (planes[:, index] * gain + offset + speckle) * (
                    planes[:, -1] > 0
                )
        return planes


def crop_shape(samples: Sequence[Sample], largest: tuple[int, int], stride: int) -> tuple[int, int]:
    """No larger than a typical sample, but for rounding up to the stride."""
    typical = np.median([each.truth.shape for each in samples], axis=0)
    strides = np.maximum(np.ceil(np.minimum(largest, typical) / stride), 2)
    return int(strides[0]) * stride, int(strides[1]) * stride


def _places(
    samples: Sequence[Sample], count: int, shape: tuple[int, int], rng: np.random.Generator
) -> np.ndarray:
    """(count, 3) middles of crops. Some lie near a marked cell, since hazards are rare."""
    areas = np.array([each.truth.size for each in samples], float)
    marked = np.sqrt([np.count_nonzero(each.truth > 0.5) for each in samples])
    near_counts = np.zeros(len(samples), int)
    if marked.any():
        near_counts = rng.multinomial(round(_NEAR_HAZARD * count), marked / marked.sum())
    other_counts = rng.multinomial(count - near_counts.sum(), areas / areas.sum())
    size, places = np.array(shape), []
    for number, (sample, near, other) in enumerate(
        zip(samples, near_counts, other_counts, strict=True)
    ):
        room = np.array(sample.truth.shape)
        slack = np.maximum(room - size, 0) / 2 + size / 12
        middles = room / 2 + rng.uniform(-slack, slack, (near + other, 2))
        if near:
            marks = rng.choice(np.argwhere(sample.truth > 0.5), near)
            beside = marks + rng.uniform(-0.4, 0.4, (near, 2)) * size
            middles[:near] = beside.clip(room / 2 - slack, room / 2 + slack)
        places.append(np.c_[np.full(len(middles), number), middles])
    return np.concatenate(places)
