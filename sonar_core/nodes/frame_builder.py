"""Pings, odometry and altitude in; frames out."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from sonar_auv.msg import SonarFrame
from sonar_core.config import FrameConfig
from sonar_core.errors import InputError
from sonar_core.frame import Frame
from sonar_core.messages.decode import MESSAGE_TYPES, SIDES, Decoder, enu_frame_id, seconds
from sonar_core.messages.types import TOPIC_TYPES, message_class
from sonar_core.ros import frames
from sonar_core.ros.node import SonarNode
from sonar_core.ros.run import run
from sonar_core.settings import Settings, setting
from sonar_core.sidescan.builder import FrameBuilder

_SILENCE_S = 3.0
_DEPTH = 2000


def _type_setting(role: str, description: str) -> Any:
    names = (name for name, kind in MESSAGE_TYPES.items() if role in kind.roles)
    return setting(TOPIC_TYPES[role], description, choices=tuple(names))


@dataclass(frozen=True)
class DriverConfig(Settings):
    ping_type: str = _type_setting("sonar_image_port", "The type of the pings' messages.")
    altitude_type: str = _type_setting("altitude", "The type of the altitude's messages.")


class FrameBuilderNode(SonarNode):
    NAME, CONFIGS, QUEUE = "frame_builder", (FrameConfig, DriverConfig), 5000

    def setup(self) -> None:
        self.restart()
        self._frame_id = "odom"
        self._frames = self.output(SonarFrame, "frames", 20)
        drivers = self.settings(DriverConfig)
        self._types = dict.fromkeys(SIDES, drivers.ping_type)
        self._types |= {"odom": TOPIC_TYPES["odom"], "altitude": drivers.altitude_type}
        for topic, name in self._types.items():
            try:
                kind = message_class(name)
            except (ImportError, AttributeError):
                raise InputError(f"{name} is not installed") from None
            patience_s = 0 if topic == "altitude" else _SILENCE_S
            self.input(kind, topic, partial(self._receive, topic), _DEPTH, patience_s, queued=False)
        self.every(0.5, self._flush_if_silent)

    def errors(self) -> list[str]:
        """A publisher of another type is otherwise only silence."""
        return [
            f"{topic} is sent as {each.topic_type}, but read as {name}"
            for topic, name in self._types.items()
            if not self.health.received[topic]
            for each in self.get_publishers_info_by_topic(self.resolve_topic_name(topic))
            if each.topic_type != name
        ]

    def restart(self) -> None:
        config = self.settings(FrameConfig)
        self._decoder, self._builder = Decoder(config), FrameBuilder(config, self.health.dropped)
        self._flushed = True

    def _receive(self, topic: str, message: Any) -> None:
        """Not on the worker: a message without a stamp is timed by its arrival."""
        if unstamped := not seconds(message.header.stamp):
            self.get_logger().warning(
                f"{topic}: header.stamp is not set; using its arrival", once=True
            )
        received_s = self.now_s if unstamped else 0
        reading = self._decoder.decode(topic, message, received_s, self._types[topic])
        if topic == "odom":
            self._frame_id = enu_frame_id(message)
        self._flushed &= topic not in SIDES
        self.work(topic, lambda: self._publish(self._builder.add(reading)))

    def _flush_if_silent(self) -> None:
        if not self._flushed and min(map(self.health.silence_s, SIDES)) > _SILENCE_S:
            self._flushed = True
            self.work("frames", lambda: self._publish(self._builder.flush()))

    def _publish(self, built: list[Frame]) -> None:
        for frame in built:
            self._frames.publish(frames.to_message(frame, self._frame_id))


def main() -> None:
    run(FrameBuilderNode)
