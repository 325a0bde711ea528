"""The target search on real wrecks that it has not seen, and on real seabed that has none."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmark import endless
from benchmark.common import DATA, data
from sonar_core.config import FrameConfig
from sonar_core.detection import Detection
from sonar_core.frame import Frame
from sonar_core.pose import Pose
from sonar_core.readers import open_source
from sonar_core.sidescan.builder import FrameBuilder
from sonar_perception.targets.search import TargetSearch

_SCORE_BINS = (0, 0.25, 0.5, 0.75, 1.01)
_BARE_M = 1000


def search(frames: list[Frame]) -> list[Detection]:
    own = TargetSearch()
    return [each for frame in frames for each in own.add(frame)] + own.flush()


def pictures(split: str = "test") -> Iterator[dict]:
    from sonar_train.targets.calibration import judge
    from sonar_train.targets.export import THRESHOLD
    from sonar_train.targets.pictures import wreck_boxes

    data("wrecks")
    judged = judge(TargetSearch(threshold=1e-6), wreck_boxes(DATA, split).items())
    yield {"case": f"wrecks, {split} split", "data": "real", **judged.figures(THRESHOLD)}
    bins = np.digitize(judged.score, _SCORE_BINS) - 1
    for index in np.unique(bins):
        yield {
            "case": f"reliability, {split} split",
            "data": "real",
            "records": int((bins == index).sum()),
            "mean_score": round(float(judged.score[bins == index].mean()), 2),
            "right": round(float(judged.is_right[bins == index].mean()), 2),
        }


def amid_bare_pings(frames: list[Frame]) -> list[Frame]:
    """With a kilometre of simulated bare seabed before them, and another after."""
    bare = list(FrameBuilder(FrameConfig()).frames(endless.run(0, _BARE_M, range_m=50)))
    assert frames[0].track and frames[-1].track
    before = frames[0].track.pose(0) @ Pose(-_BARE_M)
    after = frames[-1].track.pose(-1)
    return [each.moved(before) for each in bare] + frames + [each.moved(after) for each in bare]


def lines() -> Iterator[dict]:
    for name in ("xtf/Demowreck.xtf", "xtf/scotsman-iver2.xtf"):
        frames = list(open_source(data(name)).frames())
        for case, own in ((name, frames), (f"{name}, amid bare pings", amid_bare_pings(frames))):
            found = [(round(each.length_m), round(each.score, 2)) for each in search(own)]
            yield {"case": case, "data": "real", "length_m_and_score": found}


def false_targets() -> Iterator[dict]:
    sites: dict[str, tuple[list[Path], float]] = {
        "Gullmarsfjord": (sorted(data("gullmarsfjord").glob("*.yaml")), 0),
        "Mallorca": (sorted(data("mallorca_rock/images").iterdir()), 0.2),
        "the reef": ([data("other_sonars/reef_log_samples.xtf")], 0),
    }
    for name, (paths, resolution_m) in sites.items():
        count, area_m2 = 0, 0.0
        for path in paths:
            frames = list(open_source(path, FrameConfig(resolution=resolution_m)).stretches())
            count += len(search(frames))
            area_m2 += sum(each.core.sum() * each.grid.resolution_m**2 for each in frames)
        hectares = round(float(area_m2) / 1e4, 1)
        yield {"case": f"false targets, {name}", "data": "real", "count": count, "ha": hectares}


def run() -> Iterator[dict]:
    yield from false_targets()
    yield from lines()
    yield from pictures()
