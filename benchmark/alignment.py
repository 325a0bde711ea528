"""Alignment beside OpenCV's DIS, which gets despeckled pictures and the global shift."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from benchmark.common import data
from sonar_core.amplitude import level
from sonar_core.filters import resize
from sonar_core.frame import Frame
from sonar_core.grid import Grid
from sonar_core.pose import Pose
from sonar_perception.csas.texture import cells, warped
from sonar_sim import backgrounds, circular_scenes, warps

_REAL = [
    (f"scenes/{name}", np.s_[:, :2200], False)
    for name in ("sassed_13.png", "sassed_19.png", "hisas_wreck.jpg")
]
_MAX_SHIFT, _MAX_TURN_DEG, _LIGHT_NEPERS = 90, 3, 0.5


class Pair(NamedTuple):
    reference: Frame
    other: Frame
    flow: np.ndarray

    def error(self, flow: np.ndarray, where: np.ndarray | bool = True) -> float:
        """The mean end-point error over the cells that both passes saw."""
        shared = (
            self.reference.valid & (warped(self.other.valid.astype("f4"), self.flow) > 0.99) & where
        )
        return float(np.hypot(*(flow - self.flow)[shared].T).mean())


def frame_of(amplitude: np.ndarray) -> Frame:
    seen = amplitude > 0
    return Frame(Grid.centred(Pose(), 0.03, amplitude.shape), level(amplitude, seen), seen, seen)


def real_pair(seed: int, images: list[np.ndarray], side: int = 512) -> Pair:
    rng = np.random.default_rng([seed, 14])
    flow = warps.random_flow(rng, side, 0.06 * side, 0.06, side / 170)
    return Pair(*map(frame_of, warps.pair(images[seed % len(images)], flow, rng, 2)), flow)


def unevenly_lit_pair(seed: int, images: list[np.ndarray], side: int = 512) -> Pair:
    """Far apart, and each with its own patches of light and shade."""
    rng = np.random.default_rng([seed, 24])
    places = cells((side, side)) - side / 2
    turn = Pose(yaw=np.radians(rng.uniform(-_MAX_TURN_DEG, _MAX_TURN_DEG)))
    flow = turn.apply(places) - places + rng.uniform(-_MAX_SHIFT, _MAX_SHIFT, 2)
    flow = flow.astype("f4") + warps.random_flow(rng, side, 0, 0, side / 170)
    light = (resize(rng.normal(0, _LIGHT_NEPERS, (4, 4)), (side, side)) for _ in range(2))
    views = warps.pair(images[seed % len(images)], flow, rng, 2)
    return Pair(*(frame_of(each * np.exp(next(light))) for each in views), flow)


def simulated_pair(seed: int) -> Pair:
    """Two rendered passes. The first is also bent, as poor focusing would."""
    seabed, (a, b) = circular_scenes.random_circles(seed, 2, False, aspects=50)
    first, second = (circular_scenes.image(seabed, each._replace(looks=2)) for each in (a, b))
    bend, places = (
        warps.random_flow(np.random.default_rng([seed, 15]), 256, 0, 0, 1.5),
        cells((256, 256)),
    )
    flow = b.grid.to_cells(a.grid.to_world(places + bend)) - places
    return Pair(
        frame_of(warped(first.amplitude, bend)), frame_of(second.amplitude), flow.astype("f4")
    )


def dis(pair: Pair) -> np.ndarray:
    greys = []
    for frame in pair[:2]:
        smooth = cv2.GaussianBlur(
            np.log(np.where(frame.valid, frame.amplitude.clip(0.05), 1)), (0, 0), 2
        )
        greys.append(((smooth - smooth.mean()) / smooth.std() * 45 + 128).clip(0, 255).astype("u1"))
    shift = np.broadcast_to(pair.flow.mean(axis=(0, 1)), pair.flow.shape)
    solver = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    return shift + solver.calc(greys[0], warped(greys[1], shift), None)


def pairs(first_seed: int, count: int) -> dict[str, list[Pair]]:
    images, seeds = (
        backgrounds.load(data("scenes").parent, _REAL),
        range(first_seed, first_seed + count),
    )
    return {
        "real": [real_pair(seed, images) for seed in seeds],
        "real, unevenly lit": [unevenly_lit_pair(seed, images) for seed in seeds],
        "simulated": list(map(simulated_pair, seeds)),
    }


def measure(made: dict[str, list[Pair]], aligners: dict[str, Callable]) -> Iterator[dict]:
    for kind, tested in made.items():
        case = {"case": "alignment", "data": kind}
        errors = [each.error(dis(each)) for each in tested]
        yield case | {
            "method": "DIS",
            "mean_error": round(np.mean(errors), 2),
            "median_error": round(np.median(errors), 2),
        }
        for name, align in aligners.items():
            found = [align(each.reference, each.other) for each in tested]
            errors = [each.error(one.flow) for each, one in zip(tested, found, strict=True)]
            strangers = [align(a.reference, b.other) for a, b in pairwise(tested)]
            yield case | {
                "method": name,
                "mean_error": round(np.mean(errors), 2),
                "median_error": round(np.median(errors), 2),
                "refused": f"{sum(not each.accepted for each in found)} of {len(found)}",
                "unrelated_accepted": sum(each.accepted for each in strangers),
            }
