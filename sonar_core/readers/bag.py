"""rosbag2 recordings, MCAP or SQLite, read without ROS."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from rosbags.serde import SerdeError

from sonar_core import geodesy
from sonar_core.config import FrameConfig, RecordingConfig
from sonar_core.errors import InputError
from sonar_core.messages.decode import SIDES, Decoder, crs_from_fix
from sonar_core.messages.types import TOPIC_TYPES, typestore
from sonar_core.ping import Reading
from sonar_core.readers.bag_files import open_files
from sonar_core.readers.folder import files_of, is_bag
from sonar_core.readers.recording import Recording

_NAMES = {
    "sonar_image_port": r"(^|[^a-z])(port|left)([^a-z]|$)",
    "sonar_image_starboard": r"starboard|stbd|right",
    "crs": r"/crs$",
}
"""What a topic's name must have, where its type does not say what it is."""


class Bag(Recording):
    def __init__(self, path: Path, config: FrameConfig, recording: RecordingConfig) -> None:
        super().__init__(path.parent if path.name == "metadata.yaml" else path, config, recording)
        if path.is_dir() and not is_bag(path):
            raise InputError("a folder, but not one bag")
        self._files = open_files(files_of(path))
        self.types = {topic: kind for file in self._files for topic, kind in file.types.items()}
        self.topics = _choose_topics(self.types, recording)
        """The bag's topic for each of ours."""
        self.crs = geodesy.metric_crs(recording.crs) if recording.crs else self._find_crs()

    def messages(self, topics: Iterable[str]) -> Iterator[tuple[str, float, bytes]]:
        """The bag's topic, time of receipt and serialized message, for these of its topics."""
        wanted, (first_ns, _), (_, last_ns) = (
            set(topics),
            *(self._files[i].span_ns for i in (0, -1)),
        )
        for file in self._files:
            for topic, time_ns, data in file.messages(wanted):
                self.progress = (time_ns - first_ns) / max(last_ns - first_ns, 1)
                yield topic, time_ns * 1e-9, data

    def _decoded(self, *ours: str) -> Iterator[tuple[str, float, Any]]:
        names = {self.topics[name]: name for name in ours if name in self.topics}
        for topic, time_s, data in self.messages(names):
            try:
                yield names[topic], time_s, typestore().deserialize_cdr(data, self.types[topic])
            except SerdeError:
                self.dropped[f"{topic}: not a valid {self.types[topic]}"] += 1

    def _all_readings(self) -> Iterator[Reading]:
        decoder = Decoder(self.config)
        for name, received_s, message in self._decoded(*SIDES, "odom", "altitude"):
            try:
                yield decoder.decode(name, message, received_s)
            except InputError as error:
                self.dropped[f"{self.topics[name]}: {error}"] += 1

    def _find_crs(self) -> str | None:
        """The recorded CRS of the odometry, or else one anchored at the first satellite fix."""
        for _, _, message in self._decoded("crs"):
            return geodesy.metric_crs(message.data)
        latest = None
        for name, time_s, message in self._decoded("odom", "fix") if "fix" in self.topics else ():
            if name == "odom":
                latest = message
            elif latest and (crs := crs_from_fix(message, latest, time_s, self.config.odom_ned)):
                return crs
        return None

    def describe(self) -> dict[str, str]:
        return super().describe() | {"topics": ", ".join(self.topics.values())}


def _choose_topics(types: dict[str, str], recording: RecordingConfig) -> dict[str, str]:
    chosen = {}
    for name, kind in TOPIC_TYPES.items():
        option = f"{name.removeprefix('sonar_image_')}_topic"
        same_type = [topic for topic in types if types[topic] == kind]
        if given := getattr(recording, option, ""):
            found = [topic for topic in same_type if topic.lstrip("/") == given.lstrip("/")]
            if not found:
                raise InputError(f"has no {kind} on {given}; it has {same_type or 'none'}")
        else:
            found = [topic for topic in same_type if re.search(_NAMES.get(name, ""), topic.lower())]
            found = [topic for topic in found if topic.endswith(f"/{name}")] or found
        if len(found) > 1 and hasattr(recording, option):
            raise InputError(f"choose --{option.replace('_', '-')} from {', '.join(found)}")
        if found:
            chosen[name] = found[0]
    if not chosen.keys() & SIDES.keys():
        pings = [topic for topic in types if types[topic] == TOPIC_TYPES["sonar_image_port"]]
        if pings:
            raise InputError(f"choose --port-topic and --starboard-topic from {', '.join(pings)}")
        raise InputError("has no marine_acoustic_msgs/RawSonarImage topic")
    if "odom" not in chosen:
        raise InputError("has no nav_msgs/Odometry topic to place its pings by")
    return chosen
