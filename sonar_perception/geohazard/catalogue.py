"""One record for each boulder, outcrop or target, however many lines saw it."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from sonar_core.detection import Detection
from sonar_core.pose import Pose
from sonar_perception.geohazard import outlines
from sonar_perception.geohazard.config import CatalogueConfig
from sonar_perception.geohazard.line import Line
from sonar_perception.geohazard.links import OUTLINE_CELL_M, Seen
from sonar_perception.geohazard.site import Site, sites


@dataclass(frozen=True)
class Record:
    detection: Detection
    seen: list[Seen]
    """The best first."""
    sigma_m: float
    crs: str | None

    @property
    def originals(self) -> list[Detection]:
        """Its sightings, as each line gave them."""
        return [each.original for each in self.seen]


def catalogue(lines: Sequence[Line], config: CatalogueConfig) -> list[Record]:
    return [record for site in sites(lines, config) for record in records(site, {}, ())]


def records(
    site: Site, reviewed: Mapping[Detection, str], rejected: Collection[str]
) -> list[Record]:
    """`reviewed` gives the contact that a person took a sighting for.

    Those contacts are neither split nor merged. A rejected one takes a further sighting only if
    that is sure, since it would hide it. Nor does a reviewed boulder take the outcrop round it.
    """
    sets, firsts = DisjointSet(site.seen), dict[str, Seen]()
    for each in site.seen:
        if each.original in reviewed:
            sets.merge(firsts.setdefault(reviewed[each.original], each), each)
    owners = {sets[first]: contact for contact, first in firsts.items()}
    for a, b, sure in site.links:
        contacts = {owners[sets[each]] for each in (a, b) if sets[each] in owners}
        if len(contacts) > 1 or (not sure and any(each in rejected for each in contacts)):
            continue
        if b.is_boulder and not a.is_boulder and sets[b] in owners:
            continue
        sets.merge(a, b)
        if contacts:
            owners[sets[a]] = contacts.pop()
    groups: dict[Seen, list[Seen]] = {}
    for each in site.seen:
        groups.setdefault(sets[each], []).append(each)
    return [_record(group, site) for group in groups.values()]


def _record(group: list[Seen], site: Site) -> Record:
    group = sorted(group, key=lambda each: (each.is_boulder, -each.detection.score))
    # The blocks of an outcrop are among its sightings, but do not measure it.
    whole = [each for each in group if each.is_boulder == group[0].is_boulder]
    parts, sigmas_m = [each.detection for each in whole], np.array([e.sigma_m for e in whole])
    sigma_m = float(np.sum(sigmas_m**-2) ** -0.5)
    if len(parts) == 1:
        detection = parts[0]
    elif parts[0].label == "boulder":
        detection = _typical(parts)
        places = np.array([site.unshifted[each].pose[:2] for each in group])
        sigma_m *= max(1.0, _scatter(places, sigmas_m))
    else:
        detection = replace(outlines.joined(parts, OUTLINE_CELL_M), sighting=parts[0].sighting)
    return Record(detection, group, sigma_m if group[0].line.positioned else math.nan, site.crs)


def _scatter(places: np.ndarray, sigmas_m: np.ndarray) -> float:
    """In their own standard deviations. Over 1, the navigation is worse than it was said to be."""
    errors = (places - np.average(places, axis=0, weights=sigmas_m**-2)) / sigmas_m[:, None]
    return float(np.sqrt(np.square(errors).mean(axis=0).max()))


def _typical(parts: list[Detection]) -> Detection:
    """The first, at their mean position and with their median sizes."""
    to_mean = np.mean([each.pose[:2] for each in parts], axis=0) - parts[0].pose[:2]
    heights = [each.height_m for each in parts if not math.isnan(each.height_m)]
    return replace(
        parts[0].moved(Pose(*to_mean.tolist())),
        length_m=float(np.median([each.length_m for each in parts])),
        width_m=float(np.median([each.width_m for each in parts])),
        height_m=float(np.median(heights)) if heights else math.nan,
    )
