"""How gradients become steps."""

import torch
from torch import nn

_DECAY, _MOMENTUM, _MAX_FILTERS = 0.02, 0.95, 256
_POLYNOMIALS = [(3.4445, -4.775, 2.0315)] * 5 + [(15 / 8, -10 / 8, 3 / 8)] * 2
"""Jordan et al.'s raises small singular values quickly. Newton's then settles them at 1."""


class Muon(torch.optim.Optimizer):
    """Jordan et al.'s rule: a layer's filters move equally far in each direction of their momentum.

    torch's own takes no convolutions, and works in bfloat16, which is very slow on many CPUs.
    """

    def __init__(self, filters: list[nn.Parameter]) -> None:
        super().__init__(filters, {"lr": 0.0})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:
        (group,) = self.param_groups
        for count in sorted({len(each) for each in group["params"]}):
            weights = [each for each in group["params"] if len(each) == count]
            wanted = [self._wanted(each) for each in weights]
            whitening = _whitening(torch.stack([rows @ rows.T for rows in wanted]))
            for weight, rows, matrix in zip(weights, wanted, whitening, strict=True):
                # The factor makes a step as long as AdamW's, so that the two share a rate.
                length = 0.2 * max(rows.shape) ** 0.5
                step = (length * matrix @ rows).view(weight.shape).add_(weight, alpha=_DECAY)
                weight.sub_(step.mul_(group["lr"]))

    def _wanted(self, weight: nn.Parameter) -> torch.Tensor:
        """(filters, inputs): the gradient with Nesterov's momentum."""
        state = self.state[weight]
        if "momentum" not in state:
            state["momentum"] = torch.zeros_like(weight)
        state["momentum"].lerp_(weight.grad, 1 - _MOMENTUM)
        return weight.grad.lerp(state["momentum"], _MOMENTUM).flatten(1)


def _whitening(grams: torch.Tensor) -> torch.Tensor:
    """For each `rows @ rows.T`, the matrix that brings the singular values of `rows` to 1.

    By Newton-Schulz steps: an eigendecomposition would make a GPU wait.
    """
    squared_norm = grams.diagonal(dim1=1, dim2=2).sum(1)[:, None, None] + 1e-24
    identity = torch.eye(grams.shape[1], device=grams.device)
    grams, whitening = grams / squared_norm, identity * squared_norm.rsqrt()
    for constant, linear, square in _POLYNOMIALS:
        factor = torch.baddbmm(grams, grams, grams, beta=linear, alpha=square) + constant * identity
        grams, whitening = factor @ grams @ factor, factor @ whitening
    return whitening


def set_rate(rules: list[torch.optim.Optimizer], rate: float) -> None:
    for group in (group for rule in rules for group in rule.param_groups):
        own = rate * group.get("rate_share", 1.0)
        if isinstance(group["lr"], torch.Tensor):
            group["lr"].fill_(own)
        else:
            group["lr"] = own


def make_replayable(rules: list[torch.optim.Optimizer], device: torch.device) -> None:
    """A recorded step can follow a changing rate only if that lies on the device."""
    for group in (group for rule in rules for group in rule.param_groups):
        group.update(lr=torch.zeros((), device=device), capturable=True)


def optimisers(
    learning: list[nn.Parameter], muon: bool, rate_shares: dict[nn.Parameter, float]
) -> list[torch.optim.Optimizer]:
    """AdamW for all. With `muon`, it keeps heads, norms, very wide layers and `rate_shares`."""

    def is_whitened(each: nn.Parameter) -> bool:
        is_filter = each.ndim == 4 and min(each.shape[:2]) > 8 and len(each) <= _MAX_FILTERS
        return muon and is_filter and each not in rate_shares

    filters = [each for each in learning if is_whitened(each)]
    rest = [each for each in learning if not is_whitened(each)]
    groups = [
        {
            "params": [each for each in rest if rate_shares.get(each, 1.0) == share],
            "rate_share": share,
        }
        for share in sorted({rate_shares.get(each, 1.0) for each in rest})
    ]
    adam = torch.optim.AdamW(groups, weight_decay=_DECAY, fused=True)
    return [adam, Muon(filters)] if filters else [adam]
