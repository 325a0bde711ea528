"""Plays a bag's inputs under their standard names, with /clock. Recorded outputs are left out."""

import time
from dataclasses import dataclass
from pathlib import Path

from rosgraph_msgs.msg import Clock

from sonar_core.config import FrameConfig, RecordingConfig
from sonar_core.errors import InputError
from sonar_core.messages.decode import SIDES
from sonar_core.messages.types import message_class
from sonar_core.readers import open_source
from sonar_core.readers.bag import Bag
from sonar_core.ros.geometry import to_time
from sonar_core.ros.node import LATCHED, SonarNode
from sonar_core.ros.run import run
from sonar_core.settings import Settings, setting

_OTHER_INPUTS = {
    "sonar_auv/msg/RouteMode": "teach_repeat/mode",
    "sonar_auv/msg/CsasPass": "csas/passes",
}
_SETTLE_S = 3.0
"""For the nodes downstream to find each other, once the pings have a subscriber."""


@dataclass(frozen=True)
class PlayerConfig(Settings):
    bag: str = setting("", "The bag to play.")
    rate: float = setting(1.0, "Speed, against real time.", low=0.01, high=1000)


class BagPlayer(SonarNode):
    NAME, CONFIGS = "bag_player", (PlayerConfig, RecordingConfig)

    def setup(self) -> None:
        self._config, self._span = self.settings(PlayerConfig), self.settings(RecordingConfig)
        bag = open_source(Path(self._config.bag).expanduser(), FrameConfig(), self._span)
        if not isinstance(bag, Bag):
            raise InputError(f"{bag.path}: not a bag")
        ours = {theirs: name for name, theirs in bag.topics.items()}
        ours |= {
            topic: _OTHER_INPUTS[kind] for topic, kind in bag.types.items() if kind in _OTHER_INPUTS
        }
        self._latched = {
            topic for topic, name in ours.items() if name in ("crs", "teach_repeat/mode")
        }
        self._outputs = {
            topic: self.output(
                message_class(bag.types[topic]), name, LATCHED if topic in self._latched else 5000
            )
            for topic, name in ours.items()
        }
        self._pings = [self._outputs[bag.topics[name]] for name in SIDES if name in bag.topics]
        self._clock_output = self.output(Clock, "/clock")
        self._messages = bag.messages(ours)
        self._next = next(self._messages, None)
        self._first_s = self._next[1] if self._next else 0.0
        self._start_s = time.monotonic() + _SETTLE_S
        self.every(0.02, self._play)

    def _play(self) -> None:
        if self._next is None:
            return
        if time.monotonic() < self._start_s and not all(
            each.get_subscription_count() for each in self._pings
        ):
            self._start_s = time.monotonic() + _SETTLE_S
        if (played_s := (time.monotonic() - self._start_s) * self._config.rate) < 0:
            return
        begin_s = self._first_s + self._span.start
        self._clock_output.publish(Clock(clock=to_time(begin_s + played_s)))
        while self._next and self._next[1] <= begin_s + played_s:
            topic, time_s, data = self._next
            if time_s >= begin_s or topic in self._latched:
                self._outputs[topic].publish(bytes(data))
            self._next = next(self._messages, None)
            if self._next and 0 < self._span.end <= self._next[1] - self._first_s:
                self._next = None
        if self._next is None:
            self.get_logger().info("the bag has ended")


def main() -> None:
    run(BagPlayer)
