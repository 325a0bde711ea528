"""The vehicle's three side-scan nodes as real processes, fed over DDS."""

from collections.abc import Iterable
from pathlib import Path

from geometry_msgs.msg import PoseWithCovarianceStamped

from benchmark.graph import Graph
from sonar_auv.msg import DetectionArray, RouteMatch
from sonar_core.messages.decode import SIDES, seconds
from sonar_core.messages.encode import encode
from sonar_core.messages.types import TOPIC_TYPES, message_class
from sonar_core.ping import Reading

NODES = {
    "frame_builder": "sonar_core.nodes.frame_builder",
    "geohazard": "sonar_perception.nodes.geohazard",
    "teach_repeat": "sonar_nav_tr.nodes.teach_repeat",
}


class Rig:
    """`settings` are by node. The nodes drop work as they would at sea."""

    def __init__(self, graph: Graph, folder: Path, **settings: dict) -> None:
        self.graph, self.detections, self.states = graph, 0, []
        self._answered_s: dict[type, float] = {}
        for kind, topic in (
            (DetectionArray, "geohazards/detections"),
            (RouteMatch, "teach_repeat/match"),
            (PoseWithCovarianceStamped, "pose"),
        ):
            graph.node.create_subscription(kind, topic, self._answer, 1000)
        settings["teach_repeat"] = {"route_folder": str(folder)} | settings.get("teach_repeat", {})
        self.processes = {
            name: graph.start(module, **settings.get(name, {})) for name, module in NODES.items()
        }
        self._topics = {
            topic: graph.talk(message_class(TOPIC_TYPES[topic]), topic, 5000)
            for topic in (*SIDES, "odom", "altitude")
        }
        for name in NODES:
            graph.status(name)
        graph.spin(1.5)

    def feed(self, messages: Iterable[tuple[float, str, bytes]], lead_s: float) -> None:
        """As fast as the nodes answer: at most `lead_s` of sonar ahead of their last frame."""
        for time_s, topic, data in messages:
            self._answered_s.setdefault(DetectionArray, time_s)
            self.graph.until(lambda time_s=time_s: time_s < min(self._answered_s.values()) + lead_s)
            self._topics[topic].publish(data)

    def dropped(self) -> dict[str, str]:
        self.graph.spin(1.5)
        counts = ((name, *each) for name in NODES for each in self.graph.status(name).items())
        return {f"{name} {key}": count for name, key, count in counts if key.startswith("dropped ")}

    def _answer(self, message: DetectionArray | RouteMatch | PoseWithCovarianceStamped) -> None:
        self._answered_s[type(message)] = seconds(message.header.stamp)
        self.detections += isinstance(message, DetectionArray)
        self.states += [message.state] if isinstance(message, RouteMatch) else []


def encoded(readings: Iterable[Reading]) -> Iterable[tuple[float, str, bytes]]:
    return ((each.time_s, *encode(each)) for each in readings)
