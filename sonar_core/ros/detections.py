"""Detections to and from their messages, and the topics that show them."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np
from geometry_msgs.msg import Point
from sensor_msgs.msg import Image
from std_msgs.msg import ColorRGBA, Header
from vision_msgs.msg import Detection2D, Detection2DArray, ObjectHypothesisWithPose
from visualization_msgs.msg import Marker, MarkerArray

from sonar_auv import msg
from sonar_core.detection import Detection, Sighting
from sonar_core.pose import transform
from sonar_core.ros.geometry import from_pose, to_pose
from sonar_core.ros.images import to_image
from sonar_core.ros.node import SonarNode

_YELLOW = (255, 210, 77)
_MARKER_LINE_M = 0.1


def to_message(detection: Detection) -> msg.Detection:
    return msg.Detection(
        label=detection.label,
        pose=to_pose(detection.pose),
        length_m=float(detection.length_m),
        width_m=float(detection.width_m),
        height_m=float(detection.height_m),
        score=float(detection.score),
        outline=[Point(x=x, y=y) for x, y in detection.outline.tolist()],
        **detection.sighting._asdict(),
    )


def from_message(message: msg.Detection) -> Detection:
    return Detection(
        message.label,
        from_pose(message.pose.position, message.pose.orientation),
        message.length_m,
        message.width_m,
        message.score,
        np.reshape([(each.x, each.y) for each in message.outline], (-1, 2)),
        message.height_m,
        Sighting(*(getattr(message, name) for name in Sighting._fields)),
    )


class DetectionTopics:
    """detections, mask, overlay, markers and boxes. Only those with a subscriber are made."""

    def __init__(self, node: SonarNode, prefix: str) -> None:
        self._detections = node.output(msg.DetectionArray, f"{prefix}/detections", 100)
        self._mask = node.output(Image, f"{prefix}/mask")
        self._overlay = node.output(Image, f"{prefix}/overlay")
        self._markers = node.output(MarkerArray, f"{prefix}/markers")
        self._boxes = node.output(Detection2DArray, f"{prefix}/boxes")
        self._next_id = 0

    def publish(
        self,
        header: Header,
        detections: Sequence[Detection],
        mask: np.ndarray,
        matrix: np.ndarray,
        picture: Callable[[], np.ndarray],
        replaces: str = "",
    ) -> None:
        """`matrix` takes the mask's pixels to metres. Markers of the same `replaces` make way."""
        self.publish_detections(header, detections, replaces)
        if self._mask.get_subscription_count():
            self._mask.publish(to_image((mask > 0).astype(np.uint8) * 255, header))
        if self._overlay.get_subscription_count():
            self._overlay.publish(to_image(_overlay(picture(), mask), header))
        if self._boxes.get_subscription_count():
            boxes = [_box(header, each, np.linalg.inv(matrix)) for each in detections]
            self._boxes.publish(Detection2DArray(header=header, detections=boxes))

    def publish_detections(
        self, header: Header, detections: Sequence[Detection], replaces: str = ""
    ) -> None:
        """Only the topics that are in metres, and so need no picture."""
        self._detections.publish(
            msg.DetectionArray(header=header, detections=list(map(to_message, detections)))
        )
        if self._markers.get_subscription_count() and (detections or replaces):
            self._next_id += 1
            marker = _marker(header, detections, replaces, 0 if replaces else self._next_id)
            self._markers.publish(MarkerArray(markers=[marker]))


def _overlay(picture: np.ndarray, mask: np.ndarray) -> np.ndarray:
    colour = cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB) if picture.ndim == 2 else picture.copy()
    contours, _ = cv2.findContours(
        (mask > 0).astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE
    )
    return cv2.drawContours(colour, contours, -1, _YELLOW)


def _box(header: Header, detection: Detection, to_pixels: np.ndarray) -> Detection2D:
    pixels = transform(to_pixels, detection.outline)
    low = pixels.min(axis=0)
    high = pixels.max(axis=0) + 1
    box = Detection2D(header=header)
    result = ObjectHypothesisWithPose()
    box.bbox.center.position.x, box.bbox.center.position.y = ((low + high) / 2).tolist()
    box.bbox.size_x, box.bbox.size_y = (high - low).tolist()
    result.hypothesis.class_id = detection.label
    result.hypothesis.score = float(detection.score)
    result.pose.pose = to_pose(detection.pose)
    box.results = [result]
    return box


def _marker(header: Header, detections: Sequence[Detection], name: str, number: int) -> Marker:
    red, green, blue = (each / 255 for each in _YELLOW)
    marker = Marker(
        header=header,
        ns=name,
        id=number,
        type=Marker.LINE_LIST,
        color=ColorRGBA(r=red, g=green, b=blue, a=1.0),
    )
    marker.scale.x = _MARKER_LINE_M
    marker.action = Marker.ADD if detections else Marker.DELETE
    for each in detections:
        ends = np.roll(np.repeat(each.outline, 2, axis=0), 1, axis=0)
        marker.points += [Point(x=x, y=y) for x, y in ends.tolist()]
    return marker
