"""geohazards/contacts: everything found on this dive, one record an object."""

import time
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from geometry_msgs.msg import Point
from std_msgs.msg import Header, String

from sonar_auv import msg
from sonar_core.detection import Detection
from sonar_core.errors import InputError
from sonar_core.frame import Frame
from sonar_core.geodesy import metric_crs
from sonar_core.messages.decode import seconds
from sonar_core.messages.types import CRS_TOPICS
from sonar_core.ros import detections
from sonar_core.ros.geometry import to_header
from sonar_core.ros.node import LATCHED, SonarNode
from sonar_core.ros.respawn import Respawn
from sonar_core.settings import Settings, setting
from sonar_perception.geohazard.catalogue import Record
from sonar_perception.geohazard.config import CatalogueConfig
from sonar_perception.survey.live import LiveSurvey

_REST_RATIO = 20
"""Merging takes longer as the map grows. It rests this many times as long as it took."""


@dataclass(frozen=True)
class MapConfig(Settings):
    survey_folder: str = setting(
        "~/.ros/surveys", "Where each dive's survey goes, and the note for a respawned node."
    )


class ContactMap:
    """All but `tend` and `warnings` run on the node's worker."""

    def __init__(self, node: SonarNode, settings: dict[str, Any]) -> None:
        """`settings` are for the survey's report."""
        self._node = node
        self._settings = settings
        config = node.settings(MapConfig)
        self._parent = Path(config.survey_folder).expanduser().absolute()
        self._respawn = Respawn(self._parent, node.get_fully_qualified_name(), config)
        self._topic = node.output(msg.ContactArray, "geohazards/contacts", LATCHED)
        self.latest = msg.ContactArray()
        self._survey: LiveSurvey | None = None
        self._crs: str | None = None
        self._header = Header()
        self._is_stale = False
        self._rested_s = 0.0
        for topic in CRS_TOPICS:
            node.input(String, topic, self._on_crs, LATCHED, queued=False)
        self._resume()

    @property
    def time_s(self) -> float:
        """Of the latest frame."""
        return seconds(self._header.stamp)

    def warnings(self) -> list[str]:
        is_full = self._survey is not None and not self._survey.has_room
        return [f"{self._parent}: is nearly full, so no imagery is kept"] if is_full else []

    def note_settings(self, settings: dict[str, Any]) -> None:
        """The survey's report gives those that were in force last."""
        self._settings = settings
        if self._survey:
            self._survey.note_settings(settings)
            self._is_stale = True

    def add(self, header: Header, frame: Frame, found: list[Detection]) -> None:
        if self._survey is None:
            self._survey = LiveSurvey(self._new_folder(), self._settings)
        survey = self._survey
        self._header = header
        survey.add(frame)
        self._node.attempt("survey_folder", lambda: survey.keep_imagery(frame))
        self.add_detections(found)

    def add_detections(self, found: list[Detection]) -> None:
        if self._survey:
            self._survey.add_detections(found)
            self._is_stale = True
        if time.monotonic() > self._rested_s:
            self.publish()

    def publish(self) -> None:
        """It is saved first, so that a respawned node knows every id that was given out."""
        if not (self._survey and self._is_stale):
            return
        self._is_stale = False
        began_s = time.thread_time()
        records = self._survey.merge(self._node.settings(CatalogueConfig), self._crs)
        self._node.attempt("survey_folder", self._survey.save)
        self._remember()
        contacts = [_to_message(name, record) for name, record in records.items()]
        folder = str(self._survey.folder)
        self.latest = msg.ContactArray(header=self._header, folder=folder, contacts=contacts)
        self._topic.publish(self.latest)
        self._rested_s = time.monotonic() + _REST_RATIO * (time.thread_time() - began_s)

    def tend(self) -> None:
        self._remember()
        if self._is_stale and time.monotonic() > self._rested_s and not len(self._node.worker):
            self._node.work("geohazards/contacts", self.publish)

    def end_dive(self) -> None:
        self.publish()
        survey = self._survey
        self._survey = None
        self._header = Header()
        if survey:
            survey.close()
            self._respawn.forget()

    def _on_crs(self, message: String) -> None:
        self._crs = metric_crs(message.data)
        self._is_stale = True

    def _new_folder(self) -> Path:
        stamp = time.strftime("%Y%m%d-%H%M%S")
        names = (self._parent / f"{stamp}-{number}" for number in count(1))
        return next(name for name in names if not name.exists())

    def _remember(self) -> None:
        if survey := self._survey:
            note = {
                "folder": str(survey.folder),
                "time_s": self.time_s,
                "frame_id": self._header.frame_id,
            }
            self._node.attempt("survey_folder", lambda: self._respawn.write(note))

    def _resume(self) -> None:
        """Takes over from a predecessor that was killed."""
        if not (note := self._respawn.read()):
            return
        try:
            self._survey = LiveSurvey(Path(note["folder"]), self._settings)
        except InputError as error:
            self._node.get_logger().error(f"cannot go on with the contact map: {error}")
        else:
            self._header = to_header(note["time_s"], note["frame_id"])
            self._is_stale = True


def _to_message(name: str, record: Record) -> msg.Contact:
    sightings = [
        msg.Sighting(position=Point(x=each.pose.x, y=each.pose.y), **each.sighting._asdict())
        for each in record.originals
    ]
    detection = detections.to_message(record.detection)
    return msg.Contact(id=name, detection=detection, sigma_m=record.sigma_m, sightings=sightings)
