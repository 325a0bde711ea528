"""Sub-aperture images or side-scan frames in; one pass for each circle out."""

import math
import time
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
from std_msgs.msg import Header, String

from sonar_auv.msg import CsasPass, SonarFrame, Subaperture
from sonar_core import geodesy
from sonar_core.aspect import AspectSums, look_share
from sonar_core.errors import InputError, reading
from sonar_core.frame import Frame
from sonar_core.grid import Grid
from sonar_core.messages.decode import seconds
from sonar_core.messages.types import CRS_TOPICS
from sonar_core.pose import Pose
from sonar_core.readers.subapertures import SubapertureStack
from sonar_core.ros import frames
from sonar_core.ros.geometry import from_pose, to_header
from sonar_core.ros.images import from_image
from sonar_core.ros.node import LATCHED, SonarNode
from sonar_core.ros.run import run
from sonar_core.settings import Settings, setting
from sonar_perception.csas.side_scan import SideScanPasses
from sonar_perception.nodes.inbox import Inbox

_SAME_SCENE_M = 10.0
_SILENCE_S = 10.0
"""A pass that has had no image for this long has lost its last ones."""


@dataclass(frozen=True)
class PassesConfig(Settings):
    subaperture_folder: str = setting("", "Where a SAS processor puts an .npz file for each pass.")
    side_scan: str = setting(
        "auto",
        "Whether to build passes from frames. `auto` does unless they have another source.",
        choices=("auto", "always", "never"),
    )


@dataclass
class _Arriving:
    """A pass whose sub-apertures are coming."""

    pass_id: int
    header: Header
    sums: AspectSums
    aspects_deg: list[float] = field(default_factory=list)


class CsasPassesNode(SonarNode):
    NAME = "csas_passes"
    CONFIGS = (PassesConfig,)
    QUEUE = 500

    def setup(self) -> None:
        self._config = self.settings(PassesConfig)
        self.restart()
        self._frame_id = "odom"
        self._pass_id = 0
        self._crs: str | None = None
        self._passes = self.output(CsasPass, "csas/passes")
        self.input(Subaperture, "csas/subapertures", self._on_subaperture, 500)
        self.input(SonarFrame, "frames", self._on_frame, 20)
        for topic in CRS_TOPICS:
            self.input(String, topic, self._on_crs, LATCHED)
        folder = self._config.subaperture_folder
        self._inbox = Inbox(Path(folder).expanduser(), ".npz") if folder else None
        self.every(1.0, self._tend)

    def restart(self) -> None:
        self._side_scan = SideScanPasses()
        self._frame_s = -math.inf
        self._arriving: _Arriving | None = None
        self._scene_id = ""
        self._scene_centre = Pose(math.inf)

    def _tend(self) -> None:
        if self._inbox:
            for path in self._inbox.new_files():
                self.work("subaperture_folder", partial(self._on_file, path))
        is_silent = self.health.silence_s("csas/subapertures") > _SILENCE_S
        if self._arriving and is_silent and not len(self.worker):
            self.work("csas/subapertures", self._finish_arriving)

    def _on_crs(self, message: String) -> None:
        self._crs = geodesy.metric_crs(message.data)

    def _on_subaperture(self, message: Subaperture) -> None:
        image, grid = _read(message)
        if self._arriving and self._arriving.pass_id != message.pass_id:
            self._finish_arriving()
        arriving = self._arriving or _Arriving(message.pass_id, message.header, AspectSums(grid))
        if grid != arriving.sums.grid:
            raise InputError("the images of one pass differ in centre, resolution or size")
        arriving.sums.add(image, math.radians(message.aspect_deg))
        arriving.aspects_deg.append(message.aspect_deg)
        self._arriving = arriving
        arriving.header = message.header
        if len(arriving.aspects_deg) == message.count:
            self._finish_arriving()

    def _finish_arriving(self) -> None:
        arriving = self._arriving
        self._arriving = None
        if arriving:
            share = look_share(np.array(arriving.aspects_deg))
            self._publish(arriving.sums.frame(share), arriving.header)

    def _on_file(self, path: Path) -> None:
        with reading(path):
            stack = SubapertureStack(path)
            if not stack.positioned:
                raise InputError("has no position")
            if stack.crs and not self._crs:
                raise InputError("is in a CRS, and that of the odometry is not known")
        frame = stack.whole()
        placed = frame.moved(geodesy.relative_pose(stack.crs, self._crs, frame.grid.centre))
        self._publish(placed, to_header(self.now_s, self._frame_id))

    def _on_frame(self, message: SonarFrame) -> None:
        self._frame_id = message.header.frame_id
        if not self._wants_side_scan():
            return
        if (time_s := seconds(message.header.stamp)) <= self._frame_s:
            self._side_scan = SideScanPasses()
        self._frame_s = time_s
        if made := self._side_scan.add(frames.from_message(message)):
            self._publish(made, message.header)

    def _wants_side_scan(self) -> bool:
        if self._config.side_scan != "auto":
            return self._config.side_scan == "always"
        publishers = sum(
            self.count_publishers(self.resolve_topic_name(topic))
            for topic in ("csas/passes", "csas/subapertures")
        )
        is_only_source = publishers == 1
        return is_only_source and not self._inbox

    def _publish(self, frame: Frame, header: Header) -> None:
        """A scene is named by the time, so that a respawned node does not name one twice."""
        if frame.grid.centre.distance(self._scene_centre) > _SAME_SCENE_M:
            self._scene_id = str(time.time_ns())
            self._scene_centre = frame.grid.centre
        self._pass_id += 1
        message = frames.to_message(frame, header.frame_id, seconds(header.stamp) or self.now_s)
        self._passes.publish(
            CsasPass(scene_id=self._scene_id, pass_id=self._pass_id, frame=message)
        )


def _read(message: Subaperture) -> tuple[np.ndarray, Grid]:
    image = from_image(message.image)
    if image.ndim == 3 and image.shape[2] == 2:
        image = image[..., 0] + 1j * image[..., 1]
    if image.ndim != 2:
        raise InputError("an image must have one channel, or two if it is complex")
    if not 0 < message.resolution_m < math.inf or not math.isfinite(message.aspect_deg):
        raise InputError("resolution_m must be positive, and aspect_deg finite")
    centre = from_pose(message.centre.position, message.centre.orientation)
    return image, Grid.centred(centre, message.resolution_m, (image.shape[0], image.shape[1]))


def main() -> None:
    run(CsasPassesNode)
