"""What whoever hands a survey over should know of it."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise

from sonar_perception.survey.chart import Chart
from sonar_perception.survey.contact import LABELS, REJECT, Final
from sonar_perception.survey.sheets import Sheet


def doubts(chart: Chart, sheets: Sequence[Sheet], finals: Sequence[Final]) -> Iterator[str]:
    for site in chart.sites:
        for line, parts in chart.tracks(site):
            if jumps_m := [math.dist(a[-1], b[0]) for a, b in pairwise(parts)]:
                yield f"{line.name}: its track jumps by up to {max(jumps_m):.0f} m"
    names = [each.name("mosaic") for each in sheets if each.site.lines[0].positioned]
    if sum(bool(each.site.crs) for each in sheets) > 1:
        yield f"the survey is too spread out for one mosaic: it has {names[0]} to {names[-1]}"
    undecided = (each.row.get("review") for each in finals if not each.verdict)
    if word := next(filter(None, undecided), None):
        yield f"{word!r} is neither accept nor reject, so it counts as not reviewed"
    standing = [each.row for each in finals if each.verdict != REJECT]
    if others := {row["label"] for row in standing} - {*LABELS}:
        yield f"the label {min(others)!r} is not boulder or rock, so it counts as a target"
    if unseen := sum(not row["sightings"] and row["score"] is not None for row in standing):
        yield f"reviewed contacts that are no longer found stay, with 0 sightings: {unseen}"
