"""One training run: its checkpoints, its progress and its loss curves."""

import hashlib
import shutil
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

import numpy as np
import torch
from torch import nn

from sonar_train.config import TrainingConfig
from sonar_train.loop import Batch, fit

Progress = Callable[[str], AbstractContextManager[Callable[[float], None]]]


def _silent(_: str) -> AbstractContextManager[Callable[[float], None]]:
    return nullcontext(lambda share: None)


class Run:
    """Checkpoints lie beside the model until it is written. Only an identical run resumes them."""

    def __init__(
        self, model: Path, config: TrainingConfig, identity: object, progress: Progress = _silent
    ) -> None:
        self.config, self.progress = config, progress
        self._root = model.with_name(f"{model.name}.training")
        self.folder = (
            self._root / hashlib.sha256(repr((config, identity)).encode()).hexdigest()[:16]
        )
        self.losses: dict[str, list[tuple[int, float]]] = {}
        self.prefix = ""
        """Tells apart the stages of different folds."""
        torch.manual_seed(config.seed)

    def stage(
        self,
        name: str,
        network: nn.Module,
        batch: Callable[[np.random.Generator], Batch],
        loss: Callable[..., torch.Tensor],
        steps: int,
        learning_rate: float,
        stop: Callable[[float], bool] = lambda share: False,
        muon: bool = False,
        rate_shares: Mapping[nn.Module, float] | None = None,
        replay: bool = False,
    ) -> None:
        """`stop` is asked after each step, with the share done."""
        name, steps = self.prefix + name, max(2, round(steps * self.config.effort))
        checkpoint, curve = self.folder / f"{name}.checkpoint", []
        training = fit(
            network,
            batch,
            loss,
            steps,
            learning_rate,
            checkpoint,
            self.config.seed,
            muon,
            rate_shares,
            replay,
        )
        with self.progress(name) as show:
            for step, value in training:
                curve.append((step, value))
                show(step / steps)
                if stop(step / steps):
                    break
        self.losses.setdefault(name, []).extend((step, float(value)) for step, value in curve)
        network.eval()

    def finish(self) -> None:
        shutil.rmtree(self._root, ignore_errors=True)
