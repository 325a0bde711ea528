"""Pings, odometry and altitude in; frames out."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from tf2_msgs.msg import TFMessage

from sonar_auv.msg import SonarFrame
from sonar_core.config import FrameConfig
from sonar_core.errors import InputError
from sonar_core.frame import Frame
from sonar_core.messages import mount
from sonar_core.messages.decode import MESSAGE_TYPES, SIDES, Decoder, OdometryFrames, seconds
from sonar_core.messages.types import TOPIC_TYPES, message_class
from sonar_core.ping import Reading
from sonar_core.ros import frames
from sonar_core.ros.geometry import to_header, to_transform
from sonar_core.ros.node import LATCHED, TF_STATIC, SonarNode
from sonar_core.ros.run import run
from sonar_core.settings import Settings, setting
from sonar_core.sidescan.builder import FrameBuilder

_SILENCE_S = 3.0
"""After this long without a ping, the last frame is sent."""
_QOS_DEPTH = 2000
_FIRST_READINGS = 500
"""This many are kept, to be framed again once the mount is known."""


def _type_setting(role: str, description: str) -> Any:
    names = (name for name, kind in MESSAGE_TYPES.items() if role in kind.roles)
    return setting(TOPIC_TYPES[role], description, choices=tuple(names))


@dataclass(frozen=True)
class DriverConfig(Settings):
    ping_type: str = _type_setting("sonar_image_port", "The type of the pings' messages.")
    altitude_type: str = _type_setting("altitude", "The type of the altitude's messages.")


class FrameBuilderNode(SonarNode):
    NAME = "frame_builder"
    CONFIGS = (FrameConfig, DriverConfig)
    QUEUE = 5000

    def setup(self) -> None:
        self._given = self._mounted = self.settings(FrameConfig)
        self._mount = mount.MountFinder(self._given)
        self.restart()
        self._names = OdometryFrames("odom", "odom")
        self._twin = self.output(TFMessage, "/tf_static", LATCHED)
        self.input(TFMessage, "/tf_static", self._on_transforms, TF_STATIC, queued=False)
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
            self.input(
                kind, topic, partial(self._receive, topic), _QOS_DEPTH, patience_s, queued=False
            )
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

    def facts(self) -> dict[str, str]:
        source = "settings" if self._mounted == self._given else "TF"
        return {"mount": f"from {source}: {mount.describe(self._mounted)}"}

    def restart(self) -> None:
        self._decoder = Decoder(self._given)
        self._builder = FrameBuilder(self._mounted, self.health.dropped)
        self._first: list[Reading] | None = []
        """The readings so far, while they are few and have made no frame."""
        self._flushed = True

    def _on_transforms(self, message: TFMessage) -> None:
        self._mount.tree.add(message)
        self._find_mount()

    def _find_mount(self) -> None:
        if (config := self._mount.config()) != self._mounted:
            self._mounted = config
            self.work("/tf_static", partial(self._remount, config))

    def _remount(self, config: FrameConfig) -> None:
        """The first pings name the frames, and so come before the mount is known."""
        if self._first is None:
            self._publish(self._builder.flush())
        self._builder = FrameBuilder(config, self.health.dropped)
        for reading in self._first or ():
            self._publish(self._builder.add(reading))

    def _add(self, reading: Reading) -> None:
        if self._first is not None and len(self._first) < _FIRST_READINGS:
            self._first.append(reading)
        else:
            self._first = None
        self._publish(self._builder.add(reading))

    def _receive(self, topic: str, message: Any) -> None:
        """Not on the worker: a message without a stamp is timed by its arrival."""
        if unstamped := not seconds(message.header.stamp):
            self.get_logger().warning(
                f"{topic}: header.stamp is not set; using its arrival", once=True
            )
        received_s = self.now_s if unstamped else 0
        reading = self._decoder.decode(topic, message, received_s, self._types[topic])
        if topic == "odom":
            self._name_frames(message)
        if self._mount.hear(topic, message):
            self.attempt("/tf_static", self._find_mount)
        if topic in SIDES:
            self._flushed = False
        self.work(topic, partial(self._add, reading))

    def _name_frames(self, odometry: Any) -> None:
        names = OdometryFrames.of(odometry, self._given.odom_ned)
        if names != self._names and names.enu != names.on_tf:
            link = to_transform(to_header(self.now_s, names.on_tf), names.enu, names.tf_from_enu)
            self._twin.publish(TFMessage(transforms=[link]))
        self._names = names

    def _flush_if_silent(self) -> None:
        if not self._flushed and min(map(self.health.silence_s, SIDES)) > _SILENCE_S:
            self._flushed = True
            self.work("frames", lambda: self._publish(self._builder.flush()))

    def _publish(self, built: list[Frame]) -> None:
        for frame in built:
            self._first = None
            self._frames.publish(frames.to_message(frame, self._names.enu))


def main() -> None:
    run(FrameBuilderNode)
