"""Circular-SAS passes in; the flow from each scene's first pass to each later one out."""

from sonar_auv.msg import CsasAlignment, CsasPass
from sonar_core.frame import Frame
from sonar_core.ros import frames
from sonar_core.ros.images import to_image
from sonar_core.ros.node import SonarNode
from sonar_core.ros.run import run
from sonar_perception.csas.alignment import Aligner
from sonar_perception.csas.config import AlignmentConfig
from sonar_perception.nodes.recent import Recent


class CsasAlignmentNode(SonarNode):
    NAME = "csas_alignment"
    CONFIGS = (AlignmentConfig,)

    def setup(self) -> None:
        self.restart()
        self._aligner = Aligner(self.settings(AlignmentConfig))
        self._alignments = self.output(CsasAlignment, "csas/alignments")
        self.input(CsasPass, "csas/passes", self._on_pass, 10)

    def restart(self) -> None:
        self._references: Recent[tuple[int, Frame]] = Recent()

    def _on_pass(self, message: CsasPass) -> None:
        frame = frames.from_message(message.frame)
        header = message.frame.header
        reference_id, reference = self._references.get(
            message.scene_id, lambda: (message.pass_id, frame)
        )
        if message.pass_id == reference_id:
            return
        alignment = self._aligner.align(reference, frame)
        if not alignment.accepted:
            self.health.dropped["csas/passes: a pass that does not align"] += 1
        self._alignments.publish(
            CsasAlignment(
                header=header,
                scene_id=message.scene_id,
                reference_pass_id=reference_id,
                pass_id=message.pass_id,
                accepted=alignment.accepted,
                confidence=alignment.confidence,
                flow=to_image(alignment.flow, header),
            )
        )


def main() -> None:
    run(CsasAlignmentNode)
