"""Reading recordings: the forms of XTF, seams between frames, and the water column."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial import KDTree

from benchmark.common import data
from benchmark.seams import agreement
from sonar_core import geodesy
from sonar_core.config import FrameConfig, RecordingConfig
from sonar_core.pose import transform
from sonar_core.readers import open_source
from sonar_core.readers.image import read_image
from sonar_perception.geohazard.detector import Detector
from sonar_perception.geohazard.line import scan

_LINES = ("xtf/scotsman-iver2.xtf", "xtf/Demowreck.xtf", "other_sonars/reef_log_samples.xtf")
_WATER = 2
"""In the authors' masks."""
FORMS = (
    "cable_out_only",
    "clock_reset",
    "float_undeclared",
    "heading_in_attitude_packets",
    "layback_without_ship_position",
    "one_wrong_stamp",
    "only_low_pair_logged",
    "plain",
    "port_near_first",
    "speeding_up",
    "time_delay",
    "weight_per_ping",
)


def form(name: str) -> dict:
    """One line of six boulders, as another writer saved it: the worst errors of their records."""
    truth = np.loadtxt(data("xtf_forms/boulders.csv"), delimiter=",", skiprows=1)
    source = open_source(data(f"xtf_forms/{name}.xtf"))
    found = scan(source, Detector()).detections
    row = {"case": f"XTF form: {name}", "data": "simulated", "records": len(found)}
    if not found:
        return row
    places = geodesy.reproject(truth[:, :2], geodesy.WGS84, source.crs)
    errors_m, nearest = KDTree([each.pose[:2] for each in found]).query(places)
    heights_m = np.array([found[index].height_m for index in nearest])
    return row | {
        "place_error_m": round(float(errors_m.max()), 2),
        "height_error_share": round(float(np.abs(heights_m / truth[:, 3] - 1).max()), 2),
    }


def seams() -> Iterator[dict]:
    for name in _LINES:
        whole = list(open_source(data(name)).frames())
        later = open_source(data(name), None, RecordingConfig(start=2.3))
        shorter = open_source(data(name), FrameConfig(frame_length_m=11))
        yield {
            "case": f"cells within 0.5 dB: {name}",
            "data": "real",
            "started_later": round(agreement(whole, later.frames()), 3),
            "shorter_frames": round(agreement(whole, shorter.frames()), 3),
        }


def water_columns() -> dict:
    detector, in_water, found, seabed_lost = Detector(), 0, 0, []
    for path in sorted(data("water_column/images").iterdir()):
        mask = data(f"water_column/masks/{path.stem}.png")
        water = read_image(mask, palette_indices=True) == _WATER
        source = open_source(path, FrameConfig(resolution=0.1))
        places = [each.pose[:2] for each in scan(source, detector).detections]
        pixels = transform(np.linalg.inv(source.pixels.matrix), np.reshape(places, (-1, 2)))
        columns, rows = pixels.round().clip(0, np.subtract(water.shape[::-1], 1)).astype(int).T
        in_water += int(water[rows, columns].sum())
        valid = source.whole().valid
        found += int(valid[water].mean() < 0.5)
        seabed_lost.append(1 - valid[~water].mean())
    return {
        "case": "water columns",
        "data": "real",
        "found": found,
        "hazards_in_water": in_water,
        "seabed_lost": round(float(np.mean(seabed_lost)), 3),
    }


def run() -> Iterator[dict]:
    yield from map(form, FORMS)
    yield from seams()
    yield water_columns()
