"""Bags of ROS 2, in MCAP or SQLite, and of ROS 1, read without ROS."""

import logging
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.serde import SerdeError

from sonar_core import geodesy
from sonar_core.anchor import Anchor
from sonar_core.config import FrameConfig, RecordingConfig
from sonar_core.errors import InputError
from sonar_core.messages import mount
from sonar_core.messages.decode import SIDES, Decoder, decode_fix, stream_name
from sonar_core.ping import Altitude, Odometry, Ping, Reading
from sonar_core.readers import bag_topics
from sonar_core.readers.bag_files import open_files
from sonar_core.readers.bag_types import deserializer
from sonar_core.readers.folder import files_of, is_bag
from sonar_core.readers.recording import Recording
from sonar_core.sidescan.streams import repaired
from sonar_core.sidescan.synchronizer import MAX_GAP_S

_TESTED_PINGS = 300
_MAX_TESTED_PINGS = 3000
"""Altitude is tested against this many pings, among the first so many."""
_FIX_INTERVAL_S = 0.5
"""The odometry is thinned to this, to be set beside the fixes."""
_SIGMA_PLACES = 500
"""The anchor's worst error is sought at about this many places along the track."""


class Bag(Recording):
    def __init__(self, path: Path, config: FrameConfig, recording: RecordingConfig) -> None:
        super().__init__(path.parent if path.name == "metadata.yaml" else path, config, recording)
        if path.is_dir() and not is_bag(path):
            raise InputError("a folder, but not one bag")
        self._files = open_files(files_of(path))
        self.definitions = {t: each for file in self._files for t, each in file.definitions.items()}
        self.types = {topic: each.name for topic, each in self.definitions.items()}
        self.topics = bag_topics.choose_by_name(self.types, recording)
        """The bag's topic for each of ours."""
        self._choose_altitude()
        self._take_mount()
        self.crs = geodesy.metric_crs(recording.crs) if recording.crs else self._find_crs()

    def messages(self, topics: Iterable[str]) -> Iterator[tuple[str, float, bytes]]:
        """The bag's topic, time of receipt and serialized message, for these of its topics."""
        wanted = set(topics)
        first_ns, last_ns = self._files[0].span_ns[0], self._files[-1].span_ns[1]
        for file in self._files:
            for topic, time_ns, data in file.messages(wanted):
                self.progress = (time_ns - first_ns) / max(last_ns - first_ns, 1)
                yield topic, time_ns * 1e-9, data

    def decode(
        self, decoder: Decoder, role: str, topic: str, received_s: float, data: bytes
    ) -> Reading:
        """A message as a reading in one of our roles. An unusable one raises InputError."""
        try:
            message = self._deserialize(topic, data)
            return decoder.decode(role, message, received_s, self.types[topic])
        except (AttributeError, TypeError):  # Its definition has other fields under the same name.
            raise InputError(f"not a valid {self.types[topic]}") from None

    def describe(self) -> dict[str, str]:
        return super().describe() | {"topics": ", ".join(dict.fromkeys(self.topics.values()))}

    def _deserialize(self, topic: str, data: bytes) -> Any:
        try:
            return deserializer(self.definitions[topic])(data)
        except (SerdeError, AssertionError):
            raise InputError(f"not a valid {self.types[topic]}") from None

    def _all_readings(self, dropped: Counter[str]) -> Iterator[Reading]:
        roles = [role for role in (*SIDES, "odom", "altitude") if role in self.topics]
        decoded = self._decoded([(role, self.topics[role]) for role in roles], dropped)
        return repaired((each for _, each in decoded), dropped)

    def _decoded(
        self, wanted: list[tuple[str, str]], dropped: Counter[str]
    ) -> Iterator[tuple[str, Reading]]:
        """Each reading and its topic, for pairs of a role and a topic."""
        decoder = Decoder(self.config)
        for topic, received_s, data in self.messages(topic for _, topic in wanted):
            for role in (role for role, own in wanted if own == topic):
                try:
                    yield topic, self.decode(decoder, role, topic, received_s, data)
                except InputError as error:
                    dropped[f"{stream_name(role)}: {topic}: {error}"] += 1

    def _take_mount(self) -> None:
        """From the recorded /tf_static, as on the vehicle."""
        finder = mount.MountFinder(self.config)
        topics = [topic for topic in self.types if topic.endswith("tf_static")]
        if not topics or mount.is_given(self.config):
            return
        try:
            for topic, _, data in self.messages(topics):
                finder.tree.add(self._deserialize(topic, data))
            for role in self.topics.keys() & {*SIDES, "odom"}:
                for topic, _, data in islice(self.messages([self.topics[role]]), 1):
                    finder.hear(role, self._deserialize(topic, data))
            self.config = finder.config()
        except (InputError, AttributeError) as error:
            self._warn(f"The sonar's mount could not be read from {topics[0]}: {error}.")
        if mount.is_given(self.config):
            self._assumed.append(f"The mount is from {topics[0]}: {mount.describe(self.config)}.")

    def _choose_altitude(self) -> None:
        found = bag_topics.candidates(self.types, "altitude", self.recording)
        if not found:
            return
        if bag_topics.is_given("altitude", self.recording):
            self.topics["altitude"] = found[0]
        elif topic := bag_topics.choose_altitude(*self._first_altitudes(found)):
            self.topics["altitude"] = topic
        else:
            self._warn(
                f"The seabed in the pings is not at the range in {', '.join(found)}, so it was"
                " tracked instead. Give --altitude-topic to use that range all the same."
            )

    def _first_altitudes(self, topics: list[str]) -> tuple[dict[str, list[Altitude]], list[Ping]]:
        """From when the first altimeter has the bottom, and one side's pings of that time."""
        side = next(role for role in SIDES if role in self.topics)
        wanted = [(side, self.topics[side]), *(("altitude", topic) for topic in topics)]
        altitudes: dict[str, list[Altitude]] = {topic: [] for topic in topics}
        pings: list[Ping] = []
        for topic, each in self._decoded(wanted, Counter()):
            if isinstance(each, Altitude):
                altitudes[topic].append(each)
            elif isinstance(each, Ping):
                if any(altitudes.values()):
                    pings.append(each)
                if len(pings) == _TESTED_PINGS or each.number > _MAX_TESTED_PINGS:
                    break
        return altitudes, pings

    def _find_crs(self) -> str | None:
        """The recorded CRS of the odometry, or else the one that its satellite fixes show."""
        for recorded, _, data in self.messages([self.topics.get("crs", "")]):
            return geodesy.metric_crs(self._deserialize(recorded, data).data)
        if not (found := bag_topics.candidates(self.types, "fix", self.recording)):
            return None
        track = self._track()
        if not len(track):
            return None
        anchors = self._anchors(found, track)
        extent_m = math.hypot(*np.ptp(track[:, 1:], axis=0))
        given = bag_topics.is_given("fix", self.recording)
        topic = found[0] if given else bag_topics.choose_fix(anchors, extent_m)
        if not topic or not (fit := anchors[topic].fit()):
            if any(anchors.values()):
                self._warn(
                    f"The fixes in {', '.join(found)} do not move with the odometry, so there is"
                    " no latitude or longitude. Give --fix-topic to use them all the same."
                )
            return None
        self.topics["fix"] = topic
        places = track[:: len(track) // _SIGMA_PLACES + 1, 1:]
        self.position_sigma_m = max(fit.sigma_m(x, y) for x, y in places)
        self._assumed.append(
            f"The odometry was fitted to the fixes in {topic}, with a turn of"
            f" {math.degrees(fit.turn):.1f} degrees. That is good to {self.position_sigma_m:.1f} m."
        )
        return fit.crs

    def _track(self) -> np.ndarray:
        """(n, 3): the odometry's time of receipt, x and y, in order of time."""
        rows: list[tuple[float, float, float]] = []
        decoder = Decoder(self.config)
        for topic, received_s, data in self.messages([self.topics["odom"]]):
            if rows and received_s < rows[-1][0] + _FIX_INTERVAL_S:
                continue
            try:
                at = self.decode(decoder, "odom", topic, received_s, data)
            except InputError:
                continue
            assert isinstance(at, Odometry)
            rows.append((received_s, at.x, at.y))
        return np.reshape(rows, (-1, 3))

    def _anchors(self, topics: list[str], track: np.ndarray) -> Mapping[str, Anchor]:
        """By times of receipt, since a receiver often stamps by its own clock."""
        anchors = {topic: Anchor() for topic in topics}
        (times_s, xs, ys) = track.T.copy()
        for topic, received_s, data in self.messages(topics):
            try:
                fix = decode_fix(self._deserialize(topic, data))
            except (InputError, AttributeError):
                continue
            after = int(np.searchsorted(times_s, received_s))
            nearest_s = np.abs(times_s[max(after - 1, 0) : after + 1] - received_s).min()
            if fix and nearest_s < MAX_GAP_S:
                x, y = (float(np.interp(received_s, times_s, axis)) for axis in (xs, ys))
                anchors[topic].add(x, y, *fix)
        return anchors

    def _warn(self, note: str) -> None:
        self._assumed.append(note)
        logging.getLogger(__name__).warning("%s: %s", self.path, note)
