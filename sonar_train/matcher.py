"""Trains the paper's matcher: a softmax over the places of one route."""

import copy
from collections.abc import Callable
from pathlib import Path

import numpy as np
from torch import nn
from torch.nn import functional

from sonar_core.errors import InputError
from sonar_core.inference import ModelCard
from sonar_nav_tr.matchers.places import SIDE, fingerprint, resized, select_regions
from sonar_nav_tr.route import Route
from sonar_train.export import export
from sonar_train.loop import Batch, predict
from sonar_train.networks.place_network import place_network
from sonar_train.run import Run

_BATCH, _STEPS_A_PLACE, _MAX_STEPS, _CHECKS, _PATIENCE = 24, 12, 1500, 15, 4
_MAX_HELD_OUT = 200
AUGMENTATIONS: tuple[Callable[[np.ndarray, np.random.Generator], np.ndarray], ...] = (
    lambda x, rng: x,
    lambda x, rng: x[::-1],
    lambda x, rng: x[:, ::-1],
    lambda x, rng: np.rot90(x, 1),
    lambda x, rng: np.rot90(x, 2),
    lambda x, rng: np.rot90(x, 3),
    lambda x, rng: x + 0.4,
    lambda x, rng: x - 0.4,
    lambda x, rng: np.where(
        rng.random(x.shape, np.float32) < 0.02, rng.choice([-3, 3], x.shape), x
    ),
    lambda x, rng: x + 0.3 * rng.standard_normal(x.shape, np.float32),
)
"""Each region counts ten times: flipped, turned, brighter, darker, and with two kinds of noise."""


class EarlyStopping:
    """Keeps the weights that did best on the held-out regions, and gives up when none do better."""

    def __init__(self, network: nn.Module, regions: np.ndarray, places: np.ndarray) -> None:
        self._network, self._regions, self._places = network, regions, places
        self.accuracy, self.weights = -1.0, network.state_dict()
        self._checks, self._best_check = 0, 0

    def __call__(self, share: float) -> bool:
        if share * _CHECKS < self._checks + 1 - 1e-9:
            return False
        self._checks = int(share * _CHECKS + 1e-9)
        parts = np.array_split(self._regions, -(-len(self._regions) // _BATCH))
        guesses = np.concatenate([predict(self._network, each).argmax(axis=1) for each in parts])
        if (accuracy := float((guesses == self._places).mean())) >= self.accuracy:
            self.accuracy, self._best_check = accuracy, self._checks
            self.weights = copy.deepcopy(self._network.state_dict())
        return self._checks - self._best_check >= _PATIENCE


def train(route: Route, run: Run, out: Path) -> dict[str, object]:
    with run.progress("regions") as show:
        regions = []
        for node in range(len(route)):
            regions += [(each, node) for each in select_regions(route.view(node))]
            show(node / len(route))
    if len({node for _, node in regions}) < 2:
        raise InputError(f"{route.path}: has under two places with any seabed in them")
    order = np.random.default_rng(run.config.seed).permutation(len(regions))
    held, kept = np.split(order, [min(max(1, len(order) // 8), _MAX_HELD_OUT)])

    def batch(rng: np.random.Generator) -> Batch:
        drawn = [regions[index] for index in rng.choice(kept, _BATCH)]
        images = [AUGMENTATIONS[rng.integers(10)](resized(region), rng) for region, _ in drawn]
        return np.array(images, np.float32)[:, None], np.array([node for _, node in drawn])

    network = place_network(len(route))
    stop = EarlyStopping(
        network,
        np.array([resized(regions[i][0]) for i in held])[:, None],
        np.array([regions[i][1] for i in held]),
    )
    steps = min(max(_STEPS_A_PLACE * len(route), 200), _MAX_STEPS)
    run.stage("matcher", network, batch, functional.cross_entropy, steps, 3e-3, stop)
    network.load_state_dict(stop.weights if stop.accuracy >= 0 else network.state_dict())
    recipe: dict[str, str | int | float] = {
        "route": fingerprint(route),
        "places": len(route),
        "regions": len(regions),
    }
    export(
        nn.Sequential(network, nn.Softmax(1)),
        ModelCard("matcher", ["region"], [route.cell_m] * 2, 0.0, SIDE, recipe),
        out,
    )
    return {
        "Places": len(route),
        "Regions": len(regions),
        "Held-out regions placed right": f"{max(stop.accuracy, 0):.2f}",
    }
