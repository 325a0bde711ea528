"""From the lines' sightings to contacts that keep their ids, and so their reviews."""

import math
import zlib
from collections.abc import Container, Iterable, Mapping, Sequence
from datetime import UTC, datetime

from sonar_core.detection import Detection
from sonar_core.pose import Pose
from sonar_core.writers.detections import position, rounded, to_row
from sonar_perception.geohazard.catalogue import Record, records
from sonar_perception.geohazard.line import Line
from sonar_perception.geohazard.links import Seen
from sonar_perception.geohazard.site import Site
from sonar_perception.survey.anchors import SightingAnchor, is_same_size, place_of, same_objects
from sonar_perception.survey.contact import (
    REJECT,
    Contact,
    Final,
    Review,
    Sighted,
    packed,
    pixel_box,
)
from sonar_perception.survey.store import Entry


class Identifier:
    def __init__(self, sites: Sequence[Site], entries: Mapping[Line, Entry]) -> None:
        self._sites = {line: site for site in sites for line in site.lines}
        self.records: dict[str, Record] = {}
        """By id, those that `contacts` last made its contacts of."""
        self._lines: dict[str, list[tuple[Line, Sequence[float]]]] = {}
        """For each recording, its lines, and how far each has moved from the anchors' time."""
        for line, entry in entries.items():
            for recording, moved_m in ({entry.recording: [0.0, 0.0]} | entry.replaces).items():
                self._lines.setdefault(recording, []).append((line, moved_m))

    def contacts(self, reviews: Mapping[str, Review], earlier: Sequence[Contact]) -> list[Contact]:
        """The highest scores first. What has a review is kept, even if nothing is found there."""
        rejected = {name for name, review in reviews.items() if review.verdict == REJECT}
        anchors = _anchors_by_id(reviews, earlier)
        known = self._recognised(anchors, keep_size=reviews.keys() - rejected)
        reviewed = {seen: name for seen, name in known.items() if name in reviews}
        lost = {name: self._unseen(reviews[name]) for name in reviews.keys() - reviewed.values()}
        contacts = []
        used = set(reviews)
        for site in dict.fromkeys(self._sites.values()):
            found = records(site, reviewed, rejected)
            ids = [_first_id(record, reviewed) for record in found]
            standing = [
                Final.of(lost[name], reviews[name])
                for name in sorted(lost.keys() - rejected)
                if self._site_of(lost[name].recording) is site
            ]
            for index, name in _found_again(standing, found, ids).items():
                ids[index] = lost.pop(name).id
            for record, reviewed_id in zip(found, ids, strict=True):
                name = reviewed_id or _first_id(record, known, but=used)
                name = name or _new_id(record, used, anchors)
                used.add(name)
                self.records[name] = record
                contacts.append(_contact(name, record))
        contacts.sort(key=lambda each: -each.row["score"])
        return contacts + [lost[name] for name in sorted(lost)]

    def _recognised(
        self, anchors: Mapping[str, Iterable[SightingAnchor]], keep_size: set[str]
    ) -> dict[Detection, str]:
        """The contact that each sighting was. Only its own recording can show it again.

        A new scale makes the same pixels another size, which is not what a person accepted.
        """
        wanted: dict[Line, list[tuple[str, tuple[float, float, float]]]] = {}
        for name, own in anchors.items():
            for anchor in own:
                for line, (east_m, north_m) in self._lines.get(anchor.recording, ()):
                    x, y, length_m = anchor.place_in(line)
                    if name not in keep_size or is_same_size(length_m, anchor.length_m):
                        place = x + east_m, y + north_m, length_m
                        wanted.setdefault(line, []).append((name, place))
        known = {}
        for line, places in wanted.items():
            now = [place_of(each) for each in line.detections]
            for i, j in same_objects([place for _, place in places], now):
                known[line.detections[j]] = places[i][0]
        return known

    def _unseen(self, review: Review) -> Contact:
        """A contact that nothing shows now, on the map that its recording is on now."""
        subject = review.subject
        row = subject.row | {"sightings": 0}
        if subject.recording not in self._lines:
            return subject._replace(row=row, sightings=[])
        line, moved_m = self._lines[subject.recording][0]
        site = self._sites[line]
        row |= {"source": row["source"] and line.name, "crs": site.crs}
        contact = Contact(row, subject.outline, line.recording, line.pixels, [])
        x, y = contact.take(subject, row["x"], row["y"])
        if subject.sightings:
            anchor = subject.sightings[0].anchor
            own = Pose(*moved_m) @ Pose(*anchor.place_in(line)[:2])
            if own.distance(Pose(anchor.x, anchor.y)):  # Its line has been placed otherwise.
                x, y, _ = site.placing(line, own, anchor.time_s) @ own
        return contact._replace(row=row | position(x, y, site.crs))

    def _site_of(self, recording: str) -> Site | None:
        return self._sites[self._lines[recording][0][0]] if recording in self._lines else None


def _anchors_by_id(
    reviews: Mapping[str, Review], earlier: Sequence[Contact]
) -> dict[str, list[SightingAnchor]]:
    """Where each contact was when it was reviewed, or else when it was last found."""
    anchors = {
        name: [each for own in review.anchors.values() for each in own]
        for name, review in reviews.items()
    }
    for contact in earlier:
        if contact.id not in reviews:
            anchors[contact.id] = [each.anchor for each in contact.sightings]
    return anchors


def _first_id(record: Record, ids: Mapping[Detection, str], but: Container[str] = ()) -> str:
    """That of its best sighting that has one. Empty if none has."""
    own = (ids[each] for each in record.originals if each in ids)
    return next((each for each in own if each not in but), "")


def _found_again(standing: list[Final], found: list[Record], ids: list[str]) -> dict[int, str]:
    """The unreviewed records at the very place of a contact that a person stands by."""
    free = [index for index, name in enumerate(ids) if not name]
    places = [(each.row["x"], each.row["y"], each.row["length_m"]) for each in standing]
    pairs = same_objects(places, [place_of(found[index].detection) for index in free])
    return {free[j]: standing[i].contact.id for i, j in pairs}


def _new_id(record: Record, used: set[str], earlier: Mapping[str, object]) -> str:
    best = record.seen[0]
    x, y, length_m = place_of(best.original)
    number = zlib.crc32(f"{best.line.recording} {x:.2f} {y:.2f} {length_m:.2f}".encode())
    while (name := f"{record.detection.label[0].upper()}-{number:08X}") in used or name in earlier:
        number = (number + 1) % 2**32
    return name


def _contact(name: str, record: Record) -> Contact:
    line = record.seen[0].line
    time_s, ping, side, range_m = record.detection.sighting
    when = None if math.isnan(time_s) else datetime.fromtimestamp(time_s, UTC)
    row = {
        "id": name,
        **to_row(line.name, record.detection, record.crs),
        "sigma_m": rounded(record.sigma_m, 2),
        "time": when and when.isoformat(timespec="milliseconds"),
        "ping": ping if ping >= 0 else None,
        "side": side or None,
        "range_m": rounded(range_m, 2),
        "sightings": len(record.seen),
        **pixel_box(record.seen[0].original.outline, None if line.crs else line.pixels),
    }
    sightings = [_sighted(each) for each in record.seen]
    return Contact(row, _about_centre(record.detection), line.recording, line.pixels, sightings)


def _sighted(seen: Seen) -> Sighted:
    own = seen.original
    return Sighted(
        SightingAnchor.of(seen.line, own),
        seen.line.name,
        own.sighting.side,
        rounded(own.sighting.range_m, 2),
        rounded(own.height_m, 2),
        round(own.score, 3),
        _about_centre(own),
    )


def _about_centre(detection: Detection) -> str:
    return packed(detection.outline - detection.pose[:2])
