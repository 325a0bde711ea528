"""Whether a score is a probability: the share of records that are right, by their score."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from benchmark.common import OUT
from sonar_core.report import figures
from sonar_core.report.page import Section, write_report

_BINS = (0.0, 0.3, 0.5, 0.7, 0.9)


class Records(NamedTuple):
    name: str
    data: str
    """`real` or `simulated`."""
    score: np.ndarray
    is_right: np.ndarray


def reliability(subject: str, sets: Sequence[Records]) -> Iterator[dict]:
    """A row for each bin. Their plot is left in SUBJECT_reliability.html."""
    lines = [figures.Line("ideal", np.array([(0.0, 0.0), (1, 1)]), figures.COLOURS[0])]
    for records, colour in zip(sets, figures.COLOURS[1:], strict=False):
        rows = list(_bins(records))
        points = np.array([(each["score"], each["right"]) for each in rows])
        lines.append(figures.Line(f"{records.name} ({records.data})", points, colour))
        yield from rows
    chart = figures.chart("The share of records that are right, against their mean score", lines)
    sections = [Section("Reliability", figures=[chart])]
    write_report(OUT / f"{subject}_reliability.html", f"Scores: {subject}", sections)


def _bins(records: Records) -> Iterator[dict]:
    bins = np.digitize(records.score, _BINS)
    for index in np.unique(bins):
        own = bins == index
        yield {
            "case": f"reliability, {records.name}",
            "data": records.data,
            "records": int(own.sum()),
            "score": round(float(records.score[own].mean()), 2),
            "right": round(float(records.is_right[own].mean()), 2),
        }
