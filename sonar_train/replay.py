"""Keeps a GPU busy with a small network, which would otherwise wait for Python at every layer."""

from collections.abc import Callable

import torch

_WARM_UP_CALLS = 3
"""Libraries choose their kernels, and optimisers make their state, before anything is recorded."""


class Replay:
    """Records an action as a CUDA graph, and from then on replays that.

    The action must keep its shapes, draw only from torch's generator, and never wait for a value.
    """

    def __init__(self, action: Callable[[], torch.Tensor]) -> None:
        self._action, self._calls = action, 0
        self._stream, self._graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()

    def __call__(self) -> torch.Tensor:
        self._calls += 1
        if self._calls <= _WARM_UP_CALLS:
            torch.cuda.synchronize()
            with torch.cuda.stream(self._stream):
                result = self._action()
            torch.cuda.synchronize()
            return result
        if self._calls == _WARM_UP_CALLS + 1:
            with torch.cuda.graph(self._graph, stream=self._stream):
                self._result = self._action()
        self._graph.replay()
        return self._result.clone()
