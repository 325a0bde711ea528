"""Frames or images in; boulders, rock and targets out."""

import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from sonar_auv.msg import SonarFrame
from sonar_auv.srv import FlushContacts
from sonar_core.amplitude import level, to_grey
from sonar_core.config import FrameConfig
from sonar_core.errors import InputError
from sonar_core.messages.decode import seconds
from sonar_core.readers.image import brightness
from sonar_core.readers.sidecar import Sidecar
from sonar_core.readers.waterfall import Waterfall
from sonar_core.ros import frames
from sonar_core.ros.detections import DetectionTopics
from sonar_core.ros.images import from_image
from sonar_core.ros.node import SonarNode
from sonar_core.ros.run import run
from sonar_core.settings import Settings, setting
from sonar_core.timeline import JUMP_S
from sonar_core.writers.mask import ImageMask
from sonar_perception.geohazard.config import CatalogueConfig, GeohazardConfig
from sonar_perception.geohazard.detector import Detector
from sonar_perception.nodes.contact_map import ContactMap, MapConfig
from sonar_perception.targets.search import without_debris

_SILENCE_S = 5.0
_SILENT_FRAMES = 4
"""The frames have stopped after this long, or after this many of them should have come."""
_FIRST_INTERVAL_S = 30.0
"""Between frames, until two have come."""
_PATIENCE_S = 60.0
"""The input that it is set up for may be silent this long without a warning."""
_QOS_DEPTH = 20


@dataclass(frozen=True)
class ImageConfig(Settings):
    resolution: float = setting(0.0, "Metres a pixel on the `image` topic.", low=0, high=10)


class GeohazardNode(SonarNode):
    NAME = "geohazard"
    CONFIGS = (GeohazardConfig, ImageConfig, CatalogueConfig, MapConfig)
    LIVE = ("threshold", "min_score", "max_boulder_m", "target_threshold", "no_targets")

    def setup(self) -> None:
        config = self.settings(GeohazardConfig)
        self._detector = Detector(config)
        self._resolution_m = self.settings(ImageConfig).resolution
        self._topics = DetectionTopics(self, "geohazards")
        self._map = ContactMap(self, config.in_force())
        self._last: Header | None = None
        self.restart()
        frames_patience_s = 0 if self._resolution_m else _PATIENCE_S
        image_patience_s = _PATIENCE_S if self._resolution_m else 0
        self.input(SonarFrame, "frames", self._on_frame, _QOS_DEPTH, frames_patience_s)
        self.input(Image, "image", self._on_image, _QOS_DEPTH, image_patience_s)
        self.offer(FlushContacts, "geohazards/flush", self._on_flush)
        self.every(1.0, self._flush_if_silent)
        self.every(0.5, self._map.tend)

    def restart(self) -> None:
        self._flush()
        self._last_s = 0.0
        self._interval_s = _FIRST_INTERVAL_S
        self._latest: dict[str, tuple[float, Image]] = {}

    def retune(self) -> None:
        config = self.settings(GeohazardConfig)
        detector = Detector(config)
        self._flush()
        self._detector = detector
        self._map.note_settings(config.in_force())

    def teardown(self) -> None:
        self._flush()
        self._map.end_dive()

    def warnings(self) -> list[str]:
        return self._map.warnings()

    def _check_order(self, topic: str, header: Header, pixels: Image) -> None:
        """An answer is never held back, so a jump back in time is believed at once."""
        time_s = seconds(header.stamp)
        last_s, last_pixels = self._latest.get(topic, (0.0, Image()))
        if time_s and time_s == last_s and pixels.data == last_pixels.data:
            raise InputError("duplicated")
        if time_s and last_s - JUMP_S <= time_s < last_s:
            raise InputError("out of order")
        if time_s < last_s:
            self.restart()
        self._latest[topic] = time_s, pixels

    def _on_frame(self, message: SonarFrame) -> None:
        frame = frames.from_message(message)
        self._check_order("frames", message.header, message.amplitude)
        if 0 < seconds(message.header.stamp) < self._map.time_s - JUMP_S:
            self._map.end_dive()
        mask, detections = self._detector.detect(frame)
        if self._last:
            self._interval_s = time.monotonic() - self._last_s
        self._last = message.header
        self._last_s = time.monotonic()
        self._topics.publish(
            message.header,
            detections,
            mask,
            frame.grid.matrix(),
            lambda: to_grey(frame.amplitude, frame.valid),
        )
        self._map.add(message.header, frame, detections)

    def _flush_if_silent(self) -> None:
        """A wreck near the end of a line must not wait for frames that never come."""
        patience_s = max(_SILENCE_S, _SILENT_FRAMES * self._interval_s)
        if self._last and not len(self.worker) and time.monotonic() - self._last_s > patience_s:
            self.work("frames", self._flush)

    def _flush(self) -> None:
        header = self._last
        self._last = None
        if header and (found := self._detector.flush()):
            self._topics.publish_detections(header, found)
            self._map.add_detections(found)
        self._map.publish()

    def _on_flush(self, _: FlushContacts.Request, response: FlushContacts.Response) -> str:
        self._flush()
        response.contacts = self._map.latest
        return f"{len(response.contacts.contacts)} contacts"

    def _on_image(self, message: Image) -> None:
        """Each image is a waterfall of its own, read as the command reads a file."""
        if not self._resolution_m:
            raise InputError("an image has no scale: give the resolution setting")
        pixels = from_image(message)
        if pixels.ndim == 3 and pixels.shape[2] < 3:
            raise InputError("an image must be grey or colour")
        if not np.isfinite(pixels).any():
            raise InputError("no pixel is a number")
        self._check_order("image", message.header, message)
        sidecar = Sidecar("image", self._resolution_m, self._resolution_m)
        source = Waterfall(Path("image"), pixels, sidecar, FrameConfig())
        mask = ImageMask(source.pixels)
        found = []
        for frame in source.stretches():
            findings = self._detector.detect(frame)
            mask.add(findings.mask & frame.core, frame.grid)
            found += findings.detections
        found = sorted(without_debris(found + self._detector.flush()), key=lambda each: -each.score)

        def picture() -> np.ndarray:
            amplitude = brightness(pixels)
            return to_grey(level(amplitude, amplitude >= 0), amplitude >= 0)

        self._topics.publish(message.header, found, mask.image, source.pixels.matrix, picture)


def main() -> None:
    run(GeohazardNode)
