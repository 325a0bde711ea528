"""Plays a bag's inputs under their standard names, with /clock. Recorded outputs are left out.

Messages of other types, or of older releases, are played as the standard ones.
"""

import time
from dataclasses import dataclass
from functools import partial
from itertools import starmap
from pathlib import Path
from typing import Any, NamedTuple

from rclpy.serialization import deserialize_message
from rosgraph_msgs.msg import Clock
from std_msgs.msg import String
from tf2_msgs.msg import TFMessage

from sonar_core.config import FrameConfig, RecordingConfig
from sonar_core.errors import InputError
from sonar_core.messages import mount
from sonar_core.messages.decode import SIDES, Decoder
from sonar_core.messages.encode import encode
from sonar_core.messages.types import TOPIC_TYPES, message_class
from sonar_core.readers import open_source
from sonar_core.readers.bag import Bag
from sonar_core.readers.bag_types import is_jazzy
from sonar_core.ros.geometry import to_header, to_time, to_transform
from sonar_core.ros.node import LATCHED, SonarNode
from sonar_core.ros.run import run
from sonar_core.settings import Settings, setting

_MODE = "teach_repeat/mode"
_OTHER_INPUTS = {
    "sonar_auv/msg/RouteMode": _MODE,
    "sonar_auv/msg/CsasPass": "csas/passes",
}
_SETTLE_S = 3.0
"""For the nodes downstream to find each other, once the pings have a subscriber."""
_QOS_DEPTH = 5000
_TICK_S = 0.02


@dataclass(frozen=True)
class PlayerConfig(Settings):
    bag: str = setting("", "The bag to play.")
    rate: float = setting(1.0, "Speed, against real time.", low=0.01, high=1000)


class _Recorded(NamedTuple):
    topic: str
    time_s: float
    data: bytes


class BagPlayer(SonarNode):
    NAME = "bag_player"
    CONFIGS = (PlayerConfig, RecordingConfig)

    def setup(self) -> None:
        self._config = self.settings(PlayerConfig)
        self._span = self.settings(RecordingConfig)
        bag = open_source(Path(self._config.bag).expanduser(), FrameConfig(), self._span)
        if not isinstance(bag, Bag):
            raise InputError(f"{bag.path}: not a bag")
        self._bag = bag
        self._decoder = Decoder(FrameConfig())
        self._roles: dict[str, list[str]] = {}
        """Our topics for each of the bag's."""
        others = [
            (_OTHER_INPUTS[kind], t) for t, kind in bag.types.items() if kind in _OTHER_INPUTS
        ]
        self._outputs: dict[str, Any] = {}
        # Fixes that a node could not take are replaced by the CRS that was fitted to them.
        has_fixes = "fix" in bag.topics and not bag.definitions[bag.topics["fix"]].is_ros1
        for role, topic in [*bag.topics.items(), *others]:
            if role != "crs" and (has_fixes or role != "fix"):
                self._roles.setdefault(topic, []).append(role)
                kind = message_class(TOPIC_TYPES.get(role, bag.types[topic]))
                self._outputs[role] = self.output(
                    kind, role, LATCHED if role == _MODE else _QOS_DEPTH
                )
        if bag.crs and not has_fixes:
            self.output(String, "crs", LATCHED).publish(String(data=bag.crs))
        self._mount = mount.MountFinder(FrameConfig())
        self._unnamed = {*SIDES, "odom"} if mount.is_given(bag.config) else set()
        """The roles whose frames the bag's mount has yet to be published for."""
        self._tf_static = self.output(TFMessage, "/tf_static", LATCHED)
        self._is_standard: dict[str, bool] = {}
        self._pings = [self._outputs[role] for role in SIDES if role in self._outputs]
        self._clock_output = self.output(Clock, "/clock")
        self._messages = starmap(_Recorded, bag.messages(self._roles))
        self._next = next(self._messages, None)
        self._first_s = self._next.time_s if self._next else 0.0
        self._start_s = time.monotonic() + _SETTLE_S
        self.every(_TICK_S, self._play)

    def _play(self) -> None:
        if self._next is None:
            return
        has_listeners = all(each.get_subscription_count() for each in self._pings)
        if time.monotonic() < self._start_s and not has_listeners:
            self._start_s = time.monotonic() + _SETTLE_S
        if (played_s := (time.monotonic() - self._start_s) * self._config.rate) < 0:
            return
        begin_s = self._first_s + self._span.start
        self._clock_output.publish(Clock(clock=to_time(begin_s + played_s)))
        while self._next and self._next.time_s <= begin_s + played_s:
            topic, time_s, data = self._next
            for role in self._roles[topic]:
                if time_s >= begin_s or role == _MODE:
                    self.attempt(topic, partial(self._publish, role, topic, time_s, data))
            self._next = next(self._messages, None)
            if self._next and 0 < self._span.end <= self._next.time_s - self._first_s:
                self._next = None
        if self._next is None:
            self.get_logger().info("the bag has ended")

    def _publish(self, role: str, topic: str, received_s: float, data: bytes) -> None:
        definition = self._bag.definitions[topic]
        if not self._is_standard.get(topic):
            same_name = definition.name == TOPIC_TYPES.get(role)
            self._is_standard[topic] = role == "fix" or (same_name and is_jazzy(definition, data))
        if role in TOPIC_TYPES and not self._is_standard[topic]:
            _, data = encode(self._bag.decode(self._decoder, role, topic, received_s, data))
        if role in self._unnamed:
            self._publish_mount(role, bytes(data))
        self._outputs[role].publish(bytes(data))

    def _publish_mount(self, role: str, data: bytes) -> None:
        """Between the frames as they are played, which for converted messages are not the bag's."""
        self._unnamed.remove(role)
        self._mount.hear(role, deserialize_message(data, message_class(TOPIC_TYPES[role])))
        links = [
            to_transform(to_header(self._first_s, parent), child, matrix)
            for parent, child, matrix in self._mount.links(self._bag.config)
        ]
        self._tf_static.publish(TFMessage(transforms=links))


def main() -> None:
    run(BagPlayer)
