"""Localized tracks against the matches that the Gullmarsfjord survey's authors annotated."""

from collections.abc import Sequence

import numpy as np

from benchmark.common import data
from sonar_core.pose import Pose
from sonar_core.readers.sidecar import read_sidecar

Row = tuple[int, str, Sequence[float]]
"""Ping, state and pose."""


def errors(taught: int, repeat: int, track: Sequence[Row]) -> np.ndarray:
    """Metres off for each annotated point. NaN if the nearest row is not tracking."""
    table = np.loadtxt(data("gullmarsfjord/matches.csv"), delimiter=",", skiprows=1)
    table = np.r_[table, table[:, [1, 0, 4, 5, 2, 3]]]
    scale = read_sidecar(data(f"gullmarsfjord/line{taught}.yaml"))
    pixels = table[(table[:, :2] == (taught, repeat)).all(axis=1), 2:].reshape(-1, 2, 2)
    metres = (pixels - (0, scale.nadir_column)) * (scale.along_m, -scale.across_m)
    pings, found = np.array([row[0] for row in track]), []
    for (there, here), ping in zip(metres, pixels[:, 1, 0], strict=True):
        at, state, pose = track[np.abs(pings - ping).argmin()]
        placed = Pose(*pose).apply(here - (at * scale.along_m, 0))
        usable = state == "tracking" and abs(at - ping) <= 64
        found.append(np.hypot(*(placed - there)) if usable else np.nan)
    return np.array(found)


def summary(found: np.ndarray) -> dict[str, float]:
    return {
        "right": round(float((found <= 6).mean()), 3),
        "wrong": round(float((found > 20).mean()), 3),
        "median_m": round(float(np.nanmedian(found)), 2),
    }
