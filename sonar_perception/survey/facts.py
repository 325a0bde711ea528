"""What a report says in words and numbers."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from itertools import pairwise

import numpy as np
import pyproj

from sonar_core.writers.detections import Row
from sonar_perception.geohazard.line import Line
from sonar_perception.survey.contact import ACCEPT, Final

_SIZE_CLASSES_M = (0, 0.3, 0.5, 1, 2, 4, np.inf)
_PLURALS = {"boulder": "Boulders", "rock": "Outcrops", "target": "Targets"}
_LONGEST_CODE = 20
"""A CRS with more letters is a whole definition, not a code such as EPSG:32610."""
SIZE_COLUMNS = ("Length", "Boulders", "Accepted", "Per hectare", "With a height", "Tallest, m")


def span(lines: Iterable[Line]) -> tuple[str, str] | None:
    """The times of the first and last ping, in UTC."""
    times_s = np.concatenate([[], *(line.track["time_s"] for line in lines)])
    times_s = times_s[times_s > 0]
    if not len(times_s):
        return None
    first, last = (datetime.fromtimestamp(each, UTC) for each in (times_s.min(), times_s.max()))
    return first.isoformat(timespec="seconds"), last.isoformat(timespec="seconds")


def recorded(lines: Iterable[Line]) -> str:
    if not (times := span(lines)):
        return "unknown"
    first, last = (each[:16].replace("T", " ") for each in times)
    return f"{first} to {last.removeprefix(first[:11])} UTC"


def crs_name(crs: str | None) -> str:
    if not crs:
        return "none"
    name = pyproj.CRS(crs).name
    if name == "unknown":
        return crs
    return f"{name} ({crs})" if len(crs) < _LONGEST_CODE else name


def area(hectares: float) -> str:
    return f"{hectares:.3g} ha" if hectares < 100 else f"{hectares:.0f} ha"


def counts(finals: Iterable[Final], sought: Sequence[str]) -> dict[str, object]:
    """A count of 0 is given only for a kind that was sought."""
    kinds = Counter(each.kind for each in finals)
    return {name: kinds[kind] for kind, name in _PLURALS.items() if kind in sought or kinds[kind]}


def size_classes(finals: Sequence[Final], hectares: float) -> list[list[object]]:
    """A row of SIZE_COLUMNS for each."""
    boulders = [each for each in finals if each.kind == "boulder"]
    rows = []
    for low, high in pairwise(_SIZE_CLASSES_M):
        own = [each for each in boulders if low <= each.row["length_m"] < high]
        heights_m = [each.row["height_m"] for each in own if each.row["height_m"]]
        rows.append(
            [
                f"{low:g} to {high:g} m" if high < np.inf else f"{low:g} m and more",
                len(own),
                sum(each.verdict == ACCEPT for each in own),
                f"{len(own) / hectares:.1f}" if hectares else None,
                len(heights_m),
                max(heights_m, default=None),
            ]
        )
    return rows


def size(row: Row) -> str:
    sides = (row[name] for name in ("length_m", "width_m", "height_m"))
    return " x ".join(f"{each:.{1 if each > 0.5 else 2}f}" for each in sides if each) + " m"


def degrees_and_minutes(degrees: float, positive: str, negative: str) -> str:
    whole, minutes = divmod(round(abs(degrees) * 60, 4), 60)
    return f"{whole:.0f}° {minutes:07.4f}' {positive if degrees >= 0 else negative}"
