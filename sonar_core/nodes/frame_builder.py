"""Pings, odometry and altitude in; frames out."""

from functools import partial
from typing import Any

from marine_acoustic_msgs.msg import RawSonarImage
from nav_msgs.msg import Odometry
from sensor_msgs.msg import Range

from sonar_auv.msg import SonarFrame
from sonar_core.config import FrameConfig
from sonar_core.frame import Frame
from sonar_core.messages.decode import SIDES, Decoder, enu_frame_id
from sonar_core.ros import frames
from sonar_core.ros.node import SonarNode
from sonar_core.ros.run import run
from sonar_core.sidescan.builder import FrameBuilder

_SILENCE_S = 3.0
_DEPTH = 5000


class FrameBuilderNode(SonarNode):
    NAME, CONFIGS, QUEUE = "frame_builder", (FrameConfig,), 10_000

    def setup(self) -> None:
        self.restart()
        self._frame_id = "odom"
        self._frames = self.output(SonarFrame, "frames", 20)
        for topic in SIDES:
            self.input(RawSonarImage, topic, partial(self._add, topic), _DEPTH, _SILENCE_S)
        self.input(Odometry, "odom", partial(self._add, "odom"), _DEPTH, _SILENCE_S)
        self.input(Range, "altitude", partial(self._add, "altitude"), _DEPTH)
        self.every(0.5, self._flush_if_silent)

    def restart(self) -> None:
        config = self.settings(FrameConfig)
        self._decoder, self._builder = Decoder(config), FrameBuilder(config, self.health.dropped)
        self._flushed = True

    def _add(self, topic: str, message: Any) -> None:
        if topic == "odom":
            self._frame_id = enu_frame_id(message)
        self._flushed &= topic not in SIDES
        now_s = self.get_clock().now().nanoseconds * 1e-9
        self._publish(self._builder.add(self._decoder.decode(topic, message, now_s)))

    def _flush_if_silent(self) -> None:
        if not self._flushed and min(map(self.health.silence_s, SIDES)) > _SILENCE_S:
            self._flushed = True
            self.work("frames", lambda: self._publish(self._builder.flush()))

    def _publish(self, built: list[Frame]) -> None:
        for frame in built:
            self._frames.publish(frames.to_message(frame, self._frame_id))


def main() -> None:
    run(FrameBuilderNode)
