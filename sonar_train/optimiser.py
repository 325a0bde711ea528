"""How gradients become steps."""

import torch
from torch import nn

_DECAY, _MOMENTUM, _MAX_FILTERS = 0.02, 0.95, 256


class Muon(torch.optim.Optimizer):
    """Jordan et al.'s rule: a layer's filters move equally far in each direction of their momentum.

    torch's own takes no convolutions, and works in bfloat16, which is very slow on many CPUs.
    """

    def __init__(self, filters: list[nn.Parameter]) -> None:
        super().__init__(filters, {"lr": 0.0})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:
        rate = self.param_groups[0]["lr"]
        for weight in self.param_groups[0]["params"]:
            momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
            wanted = weight.grad.lerp(momentum.lerp_(weight.grad, 1 - _MOMENTUM), _MOMENTUM)
            # The factor makes a step as long as AdamW's, so that the two share a rate.
            length = 0.2 * max(len(weight), weight[0].numel()) ** 0.5
            step = _whitened(wanted.flatten(1)).view(weight.shape)
            weight.mul_(1 - rate * _DECAY).sub_(step, alpha=rate * length)


def _whitened(rows: torch.Tensor) -> torch.Tensor:
    """With its singular values set to 1, but for those that are next to nothing."""
    rows = rows / (rows.norm() + 1e-12)
    values, vectors = torch.linalg.eigh(rows @ rows.T)
    return (vectors * (values.clamp_min(0) + 4e-6).rsqrt()) @ vectors.T @ rows


def optimisers(
    learning: list[nn.Parameter], muon: bool, rate_shares: dict[nn.Parameter, float]
) -> list[torch.optim.Optimizer]:
    """AdamW for all, or with `muon` only for heads, norms and layers too wide to whiten quickly."""

    def is_whitened(each: nn.Parameter) -> bool:
        return muon and each.ndim == 4 and min(each.shape[:2]) > 8 and len(each) <= _MAX_FILTERS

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
