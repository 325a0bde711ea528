"""Settings that every node has."""

from dataclasses import dataclass

from sonar_core.settings import Settings, setting


@dataclass(frozen=True)
class NodeConfig(Settings):
    autostart: bool = setting(True, "Configure and activate without a lifecycle manager.")
    lossless: bool = setting(
        False, "Queue all work instead of dropping the oldest. For replay: memory is not bounded."
    )
