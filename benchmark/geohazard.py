"""Boulders and rock, beside a highlight-and-shadow CFAR detector."""

from collections.abc import Iterator
from functools import partial
from itertools import product

import numpy as np

from benchmark import boulders, geohazard_ablation, geohazard_cases, geohazard_scores
from benchmark.common import data
from benchmark.geohazard_training import trained_on_rock
from sonar_core.config import FrameConfig
from sonar_core.pose import Pose
from sonar_core.readers import open_source
from sonar_core.sidescan.builder import FrameBuilder
from sonar_perception.geohazard.catalogue import catalogue
from sonar_perception.geohazard.config import CatalogueConfig
from sonar_perception.geohazard.line import Line, scan
from sonar_sim.config import SeabedConfig, SonarConfig, VehicleConfig
from sonar_sim.objects import Thing
from sonar_sim.patch import Label
from sonar_sim.seabed import Seabed
from sonar_sim.survey import Survey


def ripples() -> Iterator[dict]:
    detector = geohazard_cases.detector()
    for cell_m in (0.02, 0.03, 0.05, 0.1):  # Its scale is not recorded.
        source = open_source(data("scenes/sassed_19.png"), FrameConfig(resolution=cell_m))
        marked = scan(source, detector).mask > 0
        yield {
            "case": f"ripples at {cell_m} m",
            "data": "real",
            "ripple_field_percent": round(100 * float(marked[:, :430].mean()), 3),
            "whole_picture_percent": round(100 * float(marked.mean()), 3),
        }


def simulated_boulders() -> Iterator[dict]:
    """CFAR gets the thresholds that suit each test set best."""
    settings = product((1.3, 1.5, 1.7, 2.0, 2.3), (0.35, 0.45, 0.55, 0.65))
    methods = {
        "shipped": [partial(geohazard_cases.found_on, geohazard_cases.detector())],
        "CFAR": [partial(boulders.cfar, bright=a, dark=b) for a, b in settings],
    }
    for method, finders in methods.items():
        for row in boulders.best_of(finders):
            yield row | {"method": method}


def overlapping_lines(seeds: range = range(6)) -> Iterator[dict]:
    """Boulders on a 2 m lattice, seen from both sides. One line's navigation is 3 m out."""
    found = duplicates = merges = 0
    for seed in seeds:
        rng = np.random.default_rng([seed, 16])
        places = 2.0 * np.argwhere(rng.random((14, 5)) < 0.6) + (10, 11)
        things = [
            Thing(Label.BOULDER, *at, rng.uniform(0.4, 0.8), rng.uniform(0, 7), i)
            for i, at in enumerate(places)
        ]
        seabed = Seabed(SeabedConfig(seed, rock=0, rubble=0, boulders_ha=0, targets_ha=0), things)
        error = Pose(*(Pose(yaw=rng.uniform(0, 7)) @ Pose(3))[:2])
        lines = [_line(seabed, Pose(), Pose()), _line(seabed, Pose(48, 30, np.pi), error)]
        owner = {}
        for line, off in zip(lines, (Pose(), error), strict=True):
            for each in line.detections:
                distances = np.hypot(*(places + off[:2] - each.pose[:2]).T)
                owner[each] = int(distances.argmin()) if distances.min() < 0.9 else None
        records = [
            {owner[each] for each in record.originals} - {None}
            for record in catalogue(lines, CatalogueConfig())
        ]
        seen = set().union(*records)
        found, duplicates = found + len(seen), duplicates + sum(map(len, records)) - len(seen)
        merges += sum(len(each) > 1 for each in records)
    yield {
        "case": "overlapping lines",
        "data": "simulated",
        "boulders": found,
        "duplicates": round(duplicates / found, 3),
        "false_merges": round(merges / found, 3),
    }


def _line(seabed: Seabed, start: Pose, error: Pose) -> Line:
    vehicle = VehicleConfig(speed_m_s=1.0, scale_error=0.003, current_y_m_s=-0.05)
    survey, detector = (
        Survey(seabed, SonarConfig(range_m=26, step_m=0.05), vehicle, int(start.x), start),
        geohazard_cases.detector(),
    )
    frames = FrameBuilder(FrameConfig()).frames(survey.fly(start.apply([(0, 0), (48, 0)])))
    found = [each for frame in frames for each in detector.detect(frame).detections]
    return Line(
        str(start), "EPSG:32632", True, [each.moved(error) for each in found + detector.flush()]
    )


def run() -> Iterator[dict]:
    yield from geohazard_cases.run()
    yield from ripples()
    yield from simulated_boulders()
    yield from overlapping_lines()
    yield from geohazard_scores.run()
    yield from geohazard_ablation.run()
    for seed in range(3):
        yield from trained_on_rock("pair", "transect1a", seed=seed)
