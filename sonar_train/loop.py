"""The one training loop."""

import math
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from sonar_core.writers.files import atomic
from sonar_train.optimiser import optimisers

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
Batch = tuple[np.ndarray, ...]
_CHECKPOINT_S = 20.0


def segmentation_loss(
    logits: torch.Tensor, truth: torch.Tensor, weight: torch.Tensor
) -> torch.Tensor:
    """Cross-entropy plus soft Dice, which keeps a rare class from being ignored."""
    entropy = functional.binary_cross_entropy_with_logits(logits, truth, weight)
    probability = torch.sigmoid(logits)
    overlap, total = (weight * probability * truth).sum(), (weight * (probability + truth)).sum()
    return entropy + 0.5 * (1 - (2 * overlap + 1) / (total + 1))


def predict(network: nn.Module, inputs: np.ndarray) -> np.ndarray:
    with torch.no_grad():
        return _forward(network.to(DEVICE).eval(), inputs).cpu().numpy()


def _forward(network: nn.Module, inputs: np.ndarray) -> torch.Tensor:
    # Where bfloat16 is emulated, it is slower than float32.
    half = DEVICE.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    tensor = torch.from_numpy(inputs).to(DEVICE, torch.float32, memory_format=torch.channels_last)
    with torch.autocast(DEVICE.type, torch.bfloat16, enabled=half):
        return network(tensor).float()


def fit(
    network: nn.Module,
    batch: Callable[[np.random.Generator], Batch],
    loss: Callable[..., torch.Tensor],
    steps: int,
    learning_rate: float = 4e-3,
    checkpoint: Path | None = None,
    seed: int = 0,
    muon: bool = False,
) -> Iterator[tuple[int, float]]:
    """Yields each step and its loss. A batch is the input, then the loss's further arguments.

    Each step's batch is seeded by its number, so a run that resumes from `checkpoint` continues
    as if it had not stopped.
    """
    network.to(DEVICE, memory_format=torch.channels_last)
    learning = [each for each in network.parameters() if each.requires_grad]
    rules = optimisers(learning, muon)
    done, saved_s = 0, time.monotonic()
    if checkpoint and checkpoint.exists():
        weights, states, done = torch.load(checkpoint, DEVICE, weights_only=True)
        network.load_state_dict(weights)
        for rule, state in zip(rules, states, strict=True):
            rule.load_state_dict(state)
    for step in range(done, steps):
        network.train()
        torch.manual_seed(step)
        warm_up = min(1, (step + 1) / (0.03 * steps))
        rate = learning_rate * warm_up * (1 + math.cos(math.pi * step / steps)) / 2
        inputs, *targets = batch(np.random.default_rng([step, 4, seed]))
        value = loss(
            _forward(network, inputs), *(torch.from_numpy(each).to(DEVICE) for each in targets)
        )
        network.zero_grad()
        value.backward()
        nn.utils.clip_grad_norm_(learning, 1.0)
        for rule in rules:
            rule.param_groups[0]["lr"] = rate
            rule.step()
        if checkpoint and (time.monotonic() - saved_s > _CHECKPOINT_S or step + 1 == steps):
            saved_s = time.monotonic()
            with atomic(checkpoint) as scratch:
                states = [rule.state_dict() for rule in rules]
                torch.save([network.state_dict(), states, step + 1], scratch)
        yield step + 1, value.item()
