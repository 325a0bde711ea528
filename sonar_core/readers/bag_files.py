"""The storage files of a bag. Its metadata.yaml is not read: a killed recorder leaves none."""

import logging
import re
import shutil
import sqlite3
import tempfile
from collections.abc import Collection, Iterator
from contextlib import closing
from pathlib import Path

import zstandard
from mcap import records
from mcap.stream_reader import StreamReader
from rosbags import rosbag1, rosbag2

from sonar_core.errors import InputError, reading
from sonar_core.readers.bag_types import Definition

Message = tuple[str, int, bytes]
"""The topic, the time of receipt in nanoseconds, and the serialized message."""

_MAX_RECORD_BYTES = 1 << 30


class BagFile:
    """One MCAP or SQLite file, whole, compressed or cut off, or one whole ROS 1 bag."""

    def __init__(self, path: Path) -> None:
        self.path = self._plain = path
        self._whole = not Path(f"{path}-wal").exists()
        with reading(path, Exception):  # A damaged file raises whatever its library does.
            if path.suffix.lower() == ".zstd":
                self._unpacked = tempfile.TemporaryDirectory()
                self._plain = Path(self._unpacked.name, path.stem)
                with zstandard.open(path) as packed, self._plain.open("wb") as plain:
                    shutil.copyfileobj(packed, plain)
        is_ros1 = path.suffix.lower() == ".bag"
        self._reader = rosbag1.Reader if is_ros1 else rosbag2.Reader
        self.definitions: dict[str, Definition] = {}
        """Of each topic that has a message."""
        try:
            with self._reader(self._plain) as reader:
                self.span_ns = reader.start_time, reader.end_time
                self.definitions = {
                    each.topic: Definition(each.msgtype, each.msgdef.data, is_ros1)
                    for each in reader.connections
                    if each.msgcount
                }
        except Exception:
            if is_ros1:
                raise InputError(
                    f"{path}: not a ROS 1 bag, or one that was cut off: `rosbag reindex` mends that"
                ) from None
            self._whole = False
        if not self._whole:
            self._take_stock()

    def messages(self, topics: Collection[str]) -> Iterator[Message]:
        with reading(self.path, Exception):
            for topic, time_ns, data in self._stored(topics):
                if self._reader is rosbag2.Reader and data[:4] == zstandard.FRAME_HEADER:
                    data = zstandard.decompress(data, _MAX_RECORD_BYTES)
                yield topic, time_ns, data

    def _stored(self, topics: Collection[str]) -> Iterator[Message]:
        if not self._whole:
            yield from (message for _, message in self._salvaged() if message[0] in topics)
        elif self.definitions.keys() & topics:
            with self._reader(self._plain) as reader:
                wanted = [each for each in reader.connections if each.topic in topics]
                yield from (
                    (c.topic, time_ns, data) for c, time_ns, data in reader.messages(wanted)
                )

    def _take_stock(self) -> None:
        first_ns = 2**63
        last_ns = 0
        for kind, (topic, time_ns, _) in self._salvaged():
            self.definitions[topic] = kind
            first_ns, last_ns = min(first_ns, time_ns), max(last_ns, time_ns)
        self.span_ns = first_ns, last_ns
        if self.definitions:
            logging.getLogger(__name__).warning(
                "%s: cut off or damaged; kept the messages before that", self.path
            )
        else:
            raise InputError(f"{self.path}: not a bag, or cut off before its first messages")

    def _salvaged(self) -> Iterator[tuple[Definition, Message]]:
        """Each message and its type, in the order that they were written, up to the damage."""
        try:
            salvage = _sqlite if self._plain.suffix.lower() == ".db3" else _mcap
            yield from salvage(self._plain)
        except Exception:
            return


def open_files(paths: Collection[Path]) -> list[BagFile]:
    """In the order of their numbers. A file that cannot be read costs only itself."""
    files, failures = [], []
    for path in sorted(paths, key=_by_number):
        try:
            files.append(BagFile(path))
        except InputError as error:
            failures.append(error)
    if not files:
        raise failures[0] if failures else InputError("a folder with no .mcap or .db3 file in it")
    for failure in failures:
        logging.getLogger(__name__).warning("%s; left out", failure)
    return files


def _by_number(path: Path) -> list[str]:
    """So that dive_2 comes before dive_10."""
    return [part.zfill(9) for part in re.split(r"(\d+)", path.name)]


def _mcap(path: Path) -> Iterator[tuple[Definition, Message]]:
    types, channels = {}, {}
    with path.open("rb") as file:
        for record in StreamReader(file, record_size_limit=_MAX_RECORD_BYTES).records:
            if isinstance(record, records.Schema):
                types[record.id] = Definition(record.name, record.data.decode(errors="replace"))
            elif isinstance(record, records.Channel):
                channels[record.id] = types.get(record.schema_id, Definition("")), record.topic
            elif isinstance(record, records.Message):
                kind, topic = channels[record.channel_id]
                yield kind, (topic, record.log_time, record.data)


def _sqlite(path: Path) -> Iterator[tuple[Definition, Message]]:
    with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as database:
        database.execute("PRAGMA writable_schema = ON")  # Or a short file is refused outright.
        described = database.execute("SELECT id, name, type FROM topics")
        topics = {topic_id: (name, Definition(kind)) for topic_id, name, kind in described}
        for topic_id, time_ns, data in database.execute(
            "SELECT topic_id, timestamp, data FROM messages ORDER BY id"
        ):
            topic, definition = topics[topic_id]
            yield definition, (topic, time_ns, data)
