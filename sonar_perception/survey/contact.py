"""A contact as the model found it, and as it stands once a person has had their say."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from sonar_core import geodesy
from sonar_core.pose import transform
from sonar_core.writers import detections
from sonar_core.writers.detections import Row
from sonar_perception.geohazard import outlines
from sonar_perception.geohazard.line import Line
from sonar_perception.survey.anchors import Matrix, SightingAnchor, carried

LABELS = ("boulder", "rock", "target")
SIZES = ("length_m", "width_m", "height_m")
REVIEW_COLUMNS = ("review", "note", "revision")
"""No model fills these."""
_SIGHTING_COLUMNS = ("sigma_m", "time", "ping", "side", "range_m", "sightings")
COLUMNS = ["id", *detections.COLUMNS, *_SIGHTING_COLUMNS, *REVIEW_COLUMNS]
BOX = ("left", "top", "right", "bottom")
"""Further columns for an image: pixel edges, from its top left corner."""
SCENE = "scene"
"""A further column where `csas` has several."""
ACCEPT = "accept"
REJECT = "reject"
PLACE = "@place"
OUTLINE = "@outline"
"""The values of a review that are not columns."""


class Sighted(NamedTuple):
    """One of a contact's sightings, in its line's own coordinates."""

    anchor: SightingAnchor
    source: str
    side: str
    range_m: float | None
    height_m: float | None
    score: float
    outline: str
    """As `packed` gives it, and about its centre, as are all the outlines here."""

    def ring(self, x: float, y: float) -> np.ndarray:
        return unpacked(self.outline) + np.array([x, y])


class Contact(NamedTuple):
    row: Row
    """What the model found. With 0 sightings, what it once found, or what a person added."""
    outline: str
    recording: str
    """One that covers it, which says what map it is on."""
    pixels: Matrix | None
    """If that is an image, from its pixels to x and y."""
    sightings: list[Sighted]

    @property
    def id(self) -> str:
        return self.row["id"]

    @classmethod
    def from_json(cls, values: Sequence[Any]) -> "Contact":
        row, outline, recording, pixels, sightings = values
        seen = [Sighted(SightingAnchor(*anchor), *rest) for anchor, *rest in sightings]
        return cls(row, outline, recording, pixels, seen)

    def take(self, other: "Contact", x: float, y: float) -> tuple[float, float]:
        """A point in another contact's coordinates, in this one's."""
        source, target = other.row["crs"], self.row["crs"]
        if source and target and source != target:
            x, y = geodesy.reproject((x, y), source, target).tolist()
        elif not source:
            x, y, _ = carried(x, y, other.pixels, self.pixels)
        return x, y


@dataclass
class Review:
    """All that people have decided about one contact."""

    subject: Contact
    """As it was last shown to them."""
    values: Row = field(default_factory=dict)
    """By column, but for PLACE, which is x and y, and OUTLINE."""
    shown: dict[str, Contact] = field(default_factory=dict)
    """The contact as it was when each of those was set."""
    anchors: dict[str, list[SightingAnchor]] = field(default_factory=dict)
    """By recording."""

    def update(self, subject: Contact, values: Row) -> None:
        self.subject = subject
        for name, value in values.items():
            self.values[name] = value
            self.shown[name] = subject
            if value is None and name not in SIZES:
                del self.values[name]
        anchors = [each.anchor for each in subject.sightings]
        for recording in {each.recording for each in anchors}:
            self.anchors[recording] = [each for each in anchors if each.recording == recording]

    @property
    def verdict(self) -> str:
        return verdict(self.values.get("review"))

    @property
    def is_redrawn(self) -> bool:
        return not self.values.keys().isdisjoint((PLACE, OUTLINE, "length_m", "width_m"))


class Final(NamedTuple):
    """A contact with its review applied."""

    row: Row
    outline: str
    contact: Contact

    @classmethod
    def of(cls, contact: Contact, review: Review | None) -> "Final":
        if review is None:
            return cls(contact.row, contact.outline, contact)
        row = dict(contact.row)
        outline = contact.outline
        values = dict(review.values)
        if review.verdict == ACCEPT:  # What was accepted is an object of that kind and size.
            accepted = review.shown["review"]
            row |= {name: accepted.row[name] for name in ("label", *SIZES) if accepted.row[name]}
            outline = accepted.outline
        if place := values.pop(PLACE, None):
            row |= detections.position(*contact.take(review.shown[PLACE], *place), row["crs"])
        outline = values.pop(OUTLINE, outline)
        final = cls(row | values, outline, contact)
        if review.is_redrawn or not contact.sightings:
            final.row.update(pixel_box(final.ring(), None if row["crs"] else contact.pixels))
        return final

    @property
    def verdict(self) -> str:
        return verdict(self.row.get("review"))

    @property
    def kind(self) -> str:
        """One of LABELS. Whatever else a person calls something, such as a wreck, is a target."""
        return self.row["label"] if self.row["label"] in LABELS else "target"

    @property
    def sources(self) -> set[str]:
        """The names of the lines that saw it, or else of the one that it was put on."""
        return {each.source for each in self.contact.sightings} or {self.row["source"]}

    def is_of(self, line: Line) -> bool:
        return line.name in self.sources

    def ring(self) -> np.ndarray:
        """(points, 2): its outline, at its position and size."""
        x, y, length_m = self.row["x"], self.row["y"], self.row["length_m"]
        width_m = self.row["width_m"] or length_m
        return outlines.fitted(unpacked(self.outline), x, y, length_m, width_m)


def packed(points: np.ndarray) -> str:
    """x and y by turns, in millimetres. As lists, outlines would be most of a survey's loading."""
    return " ".join(map(str, np.round(1000 * points).astype(int).ravel().tolist()))


def unpacked(outline: str) -> np.ndarray:
    return np.array(outline.split(), float).reshape(-1, 2) / 1000


def pixel_box(ring: np.ndarray, pixels: Matrix | None) -> Row:
    if pixels is None:
        return {}
    edges = transform(np.linalg.inv(pixels), ring) + 0.5
    box = np.r_[edges.min(axis=0), edges.max(axis=0)]
    return dict(zip(BOX, box.round(1).tolist(), strict=True))


def verdict(text: str | None) -> str:
    """ACCEPT, REJECT or empty, for what is in the review column."""
    word = (text or "").strip().lower()
    return next((each for each in (ACCEPT, REJECT) if word in (each, f"{each}ed")), "")


def added(row: Row, recording: str, pixels: Matrix | None) -> Contact:
    """One that no model found. `row` has at least an id, a position and a length."""
    known = {name: row.get(name) for name in COLUMNS if name not in REVIEW_COLUMNS}
    known |= detections.position(row["x"], row["y"], row["crs"])
    return Contact(known | {"sightings": 0}, "", recording, pixels, [])
