"""Times an action, and sets it beside its peer's in a row of speed.json."""

import time
from collections.abc import Callable


def seconds(action: Callable[[], object], repeats: int = 5) -> float:
    """The least CPU time of several tries, so that other programs do not count."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        action()
        times.append(time.process_time() - start)
    return min(times)


def row(name: str, data: str, ours: float, peer: float, **more: object) -> dict:
    figures = {"ours": round(ours, 5), "peer": round(peer, 5), "ratio": round(peer / ours, 2)}
    return {"name": name, **figures, "data": data, **more}
