"""Pings, odometry and altitude in; frames out."""

from functools import partial
from typing import Any

from marine_acoustic_msgs.msg import RawSonarImage
from nav_msgs.msg import Odometry
from sensor_msgs.msg import Range

from sonar_auv.msg import SonarFrame
from sonar_core.config import FrameConfig
from sonar_core.frame import Frame
from sonar_core.messages.decode import SIDES, Decoder, enu_frame_id, seconds
from sonar_core.ros import frames
from sonar_core.ros.node import SonarNode
from sonar_core.ros.run import run
from sonar_core.sidescan.builder import FrameBuilder

_SILENCE_S = 3.0
_DEPTH = 2000


class FrameBuilderNode(SonarNode):
    NAME, CONFIGS, QUEUE = "frame_builder", (FrameConfig,), 5000

    def setup(self) -> None:
        self.restart()
        self._frame_id = "odom"
        self._frames = self.output(SonarFrame, "frames", 20)
        kinds = dict.fromkeys(SIDES, RawSonarImage) | {"odom": Odometry, "altitude": Range}
        for topic, kind in kinds.items():
            patience_s = 0 if topic == "altitude" else _SILENCE_S
            self.input(kind, topic, partial(self._receive, topic), _DEPTH, patience_s, queued=False)
        self.every(0.5, self._flush_if_silent)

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
        reading = self._decoder.decode(topic, message, self.now_s if unstamped else 0)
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
