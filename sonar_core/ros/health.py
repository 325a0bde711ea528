"""What a node says about itself on /diagnostics."""

import time
from collections import Counter

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue

_RECENT_S = 10.0
"""What was dropped stays a warning for this long."""


class Health:
    def __init__(self) -> None:
        self.received: Counter[str] = Counter()
        self.dropped: Counter[str] = Counter()
        self.latency_s = 0.0
        self._patience_s: dict[str, float] = {}
        self._heard_s: dict[str, float] = {}
        self._last = (time.monotonic(), self.received.copy(), self.dropped.copy())
        self._trouble_s: dict[str, float] = {}

    def expect(self, topic: str, patience_s: float) -> None:
        self._patience_s[topic] = patience_s
        self._heard_s[topic] = time.monotonic()

    def hear(self, topic: str) -> None:
        self.received[topic] += 1
        self._heard_s[topic] = time.monotonic()

    def silence_s(self, topic: str) -> float:
        return time.monotonic() - self._heard_s.get(topic, 0.0)

    def status(
        self, name: str, queued: int, errors: list[str], warnings: list[str], facts: dict[str, str]
    ) -> DiagnosticStatus:
        now_s = time.monotonic()
        before_s, received_before, dropped_before = self._last
        # Copied in one step, since the worker may be counting.
        received = Counter(dict(self.received))
        dropped = Counter(dict(self.dropped))
        self._last = now_s, received, dropped
        self._trouble_s |= dict.fromkeys(dropped - dropped_before, now_s)
        warnings = warnings + self._warnings(now_s)
        rates_hz = {
            topic: (count - received_before[topic]) / (now_s - before_s)
            for topic, count in received.items()
        }
        values = {
            **{f"{topic} rate (Hz)": f"{rate:.2f}" for topic, rate in rates_hz.items()},
            **{f"{topic} received": count for topic, count in received.items()},
            "latency (s)": f"{self.latency_s:.3f}",
            "queued": queued,
            "dropped": dropped.total(),
            **{f"dropped {cause}": count for cause, count in dropped.items()},
            **facts,
        }
        level = DiagnosticStatus.WARN if warnings else DiagnosticStatus.OK
        return DiagnosticStatus(
            level=DiagnosticStatus.ERROR if errors else level,
            name=name,
            hardware_id="sonar_auv",
            message="; ".join(errors + warnings) or "ok",
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )

    def _warnings(self, now_s: float) -> list[str]:
        silent = [
            f"{topic} is silent"
            for topic, patience_s in self._patience_s.items()
            if self.silence_s(topic) > patience_s
        ]
        recent = [cause for cause, at_s in self._trouble_s.items() if now_s - at_s < _RECENT_S]
        return silent + [f"dropped {cause}" for cause in recent]
