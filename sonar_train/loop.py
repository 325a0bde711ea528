"""The one training loop."""

import math
import time
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from sonar_core.writers.files import atomic
from sonar_train.optimiser import make_replayable, optimisers, set_rate
from sonar_train.replay import Replay

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
Batch = tuple[np.ndarray, ...] | tuple[torch.Tensor, ...]
"""Tensors that are already on `DEVICE` keep a GPU busy. Arrays are copied there."""
_CHECKPOINT_S = 20.0
_SEED_STRIDE = 1_000_003
"""More than any run's steps, so that two seeds share no batch."""


def segmentation_loss(
    logits: torch.Tensor, truth: torch.Tensor, weight: torch.Tensor
) -> torch.Tensor:
    """Cross-entropy plus soft Dice, which keeps a rare class from being ignored."""
    entropy = functional.binary_cross_entropy_with_logits(logits, truth, weight)
    probability = torch.sigmoid(logits)
    overlap, total = (weight * probability * truth).sum(), (weight * (probability + truth)).sum()
    return entropy + 0.5 * (1 - (2 * overlap + 1) / (total + 1))


def predict(network: nn.Module, inputs: np.ndarray | torch.Tensor) -> np.ndarray:
    with torch.no_grad():
        return forward(network.to(DEVICE).eval(), inputs).cpu().numpy()


def forward(network: nn.Module, inputs: np.ndarray | torch.Tensor) -> torch.Tensor:
    tensor = torch.as_tensor(inputs).to(DEVICE, torch.float32, memory_format=torch.channels_last)
    with autocast():
        return network(tensor).float()


def autocast() -> torch.autocast:
    return torch.autocast(DEVICE.type, torch.bfloat16, enabled=_has_bfloat16())


@cache
def _has_bfloat16() -> bool:
    """In hardware. Where it is emulated, it is slower than float32."""
    if DEVICE.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def fit(
    network: nn.Module,
    batch: Callable[[np.random.Generator], Batch],
    loss: Callable[..., torch.Tensor],
    steps: int,
    learning_rate: float = 4e-3,
    checkpoint: Path | None = None,
    seed: int = 0,
    muon: bool = False,
    rate_shares: Mapping[nn.Module, float] | None = None,
    replay: bool = False,
) -> Iterator[tuple[int, torch.Tensor]]:
    """Yields each step and its loss. A batch is the input, then the loss's further arguments.

    Each step's batch is seeded by its number, so a run that resumes from `checkpoint` continues
    as if it had not stopped. The parts in `rate_shares` learn at that share of the rate.
    Reading a loss waits for the GPU, so read them at the end. `replay` makes a small network
    several times faster on a GPU, if its batches and loss keep to the terms of `Replay`.
    """
    network.to(DEVICE, memory_format=torch.channels_last)
    learning = [each for each in network.parameters() if each.requires_grad]
    shares = {
        each: share for part, share in (rate_shares or {}).items() for each in part.parameters()
    }
    rules = optimisers(learning, muon, shares)
    done, saved_s = 0, time.monotonic()
    if checkpoint and checkpoint.exists():
        weights, states, done = torch.load(checkpoint, DEVICE, weights_only=True)
        network.load_state_dict(weights)
        for rule, state in zip(rules, states, strict=True):
            rule.load_state_dict(state)
    rng = np.random.default_rng()

    def learn() -> torch.Tensor:
        inputs, *targets = batch(rng)
        targets = [torch.as_tensor(each, device=DEVICE) for each in targets]
        value = loss(forward(network, inputs), *targets)
        network.zero_grad()
        value.backward()
        nn.utils.clip_grad_norm_(learning, 1.0)
        for rule in rules:
            rule.step()
        return value.detach()

    is_replayed = replay and DEVICE.type == "cuda"
    if is_replayed:
        make_replayable(rules, DEVICE)
    take_step = Replay(learn) if is_replayed else learn
    for step in range(done, steps):
        network.train()
        torch.manual_seed(step + _SEED_STRIDE * seed)
        rng = np.random.default_rng([step, 4, seed])
        set_rate(rules, learning_rate * _rate_share(step, steps))
        value = take_step()
        if checkpoint and (time.monotonic() - saved_s > _CHECKPOINT_S or step + 1 == steps):
            saved_s = time.monotonic()
            with atomic(checkpoint) as scratch:
                states = [rule.state_dict() for rule in rules]
                torch.save([network.state_dict(), states, step + 1], scratch)
        yield step + 1, value


def _rate_share(step: int, steps: int) -> float:
    """A short warm-up, then half a cosine."""
    warm_up = min(1, (step + 1) / (0.03 * steps))
    return warm_up * (1 + math.cos(math.pi * step / steps)) / 2
