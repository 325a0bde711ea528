"""Passes and their alignments in; targets out, at once for a pass and fused as passes add up."""

from dataclasses import dataclass, field

import numpy as np
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from sonar_auv.msg import CsasAlignment, CsasPass
from sonar_core.errors import InputError
from sonar_core.frame import Frame
from sonar_core.ros import frames
from sonar_core.ros.detections import DetectionTopics
from sonar_core.ros.images import from_image, to_image
from sonar_core.ros.node import SonarNode
from sonar_core.ros.run import run
from sonar_perception.csas.alignment import Alignment
from sonar_perception.csas.config import SaliencyConfig
from sonar_perception.csas.report import pass_picture
from sonar_perception.csas.saliency import Saliency
from sonar_perception.csas.scene import Scene
from sonar_perception.nodes.inspect_action import InspectAction
from sonar_perception.nodes.inspection_service import InspectionConfig, InspectionService
from sonar_perception.nodes.recent import Recent

_MAX_PASSES = 8
"""Of one scene, that may wait for their alignments."""


@dataclass
class _Held:
    """A scene's passes and alignments, which may come in any order."""

    passes: dict[int, Frame] = field(default_factory=dict)
    alignments: dict[int, CsasAlignment] = field(default_factory=dict)
    fused: dict[int, Scene] = field(default_factory=dict)
    """By the id of the reference pass."""
    done: set[int] = field(default_factory=set)


class CsasSaliencyNode(SonarNode):
    NAME = "csas_saliency"
    CONFIGS = (SaliencyConfig, InspectionConfig)
    QUEUE = 16
    LIVE = ("threshold", *InspectionConfig.names())

    def setup(self) -> None:
        self._inspect = InspectAction(self)
        self.restart()
        self._saliency = Saliency(self.settings(SaliencyConfig))
        self._topics = DetectionTopics(self, "csas")
        self._map = self.output(Image, "csas/saliency")
        self.input(CsasPass, "csas/passes", self._on_pass, 10)
        self.input(CsasAlignment, "csas/alignments", self._on_alignment, 10)
        InspectionService(self)

    def restart(self) -> None:
        self._scenes: Recent[_Held] = Recent()
        self._inspect.interrupt()

    def retune(self) -> None:
        """In place, so that the scenes in hand take it up too."""
        self._saliency.config = self.settings(SaliencyConfig)

    def teardown(self) -> None:
        self._inspect.close()

    def _on_pass(self, message: CsasPass) -> None:
        frame = frames.from_message(message.frame)
        held = self._scenes.get(message.scene_id, _Held)
        held.passes[message.pass_id] = frame
        self._publish(message.frame.header, message.scene_id, Scene(self._saliency, frame))
        self._fuse(message.scene_id, held)

    def _on_alignment(self, message: CsasAlignment) -> None:
        held = self._scenes.get(message.scene_id, _Held)
        held.alignments[message.pass_id] = message
        self._fuse(message.scene_id, held)

    def _fuse(self, scene_id: str, held: _Held) -> None:
        for pass_id, message in list(held.alignments.items()):
            reference_id = message.reference_pass_id
            if reference_id in held.passes and reference_id not in held.fused:
                held.fused[reference_id] = Scene(self._saliency, held.passes.pop(reference_id))
            if reference_id not in held.fused or pass_id not in held.passes:
                continue
            del held.alignments[pass_id]
            scene = held.fused[reference_id]
            frame = held.passes.pop(pass_id)
            if message.accepted and pass_id not in held.done:  # A pass sent twice counts once.
                flow = from_image(message.flow).astype(np.float32, copy=False)
                if flow.shape != (*scene.reference.grid.shape, 2):
                    raise InputError("flow is not on the grid of the reference pass")
                scene.add(frame, Alignment(flow, 1.0))
                held.done.add(pass_id)
            self._publish(message.header, scene_id, scene, is_fused=True)
        for waiting in (held.passes, held.alignments):
            if len(waiting) > _MAX_PASSES:
                del waiting[list(waiting)[1]]  # The first is likely to be the reference.

    def _publish(self, header: Header, scene_id: str, scene: Scene, is_fused: bool = False) -> None:
        saliency, mask, detections = scene.result()
        if self._map.get_subscription_count():
            self._map.publish(to_image(saliency, header))
        reference = scene.reference
        self._inspect.add_result(header, reference.grid, detections, is_fused)
        self._topics.publish(
            header,
            detections,
            mask,
            reference.grid.matrix(),
            lambda: pass_picture(reference),
            f"scene {scene_id}",
        )


def main() -> None:
    run(CsasSaliencyNode)
