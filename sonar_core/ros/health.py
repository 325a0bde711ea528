"""What a node says about itself on /diagnostics."""

import time
from collections import Counter

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue

_RECENT_S = 10.0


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
        self._patience_s[topic], self._heard_s[topic] = patience_s, time.monotonic()

    def hear(self, topic: str) -> None:
        self.received[topic] += 1
        self._heard_s[topic] = time.monotonic()

    def silence_s(self, topic: str) -> float:
        return time.monotonic() - self._heard_s.get(topic, 0.0)

    def status(
        self, name: str, queued: int, errors: list[str], warnings: list[str], facts: dict[str, str]
    ) -> DiagnosticStatus:
        now, (then, had, had_dropped) = time.monotonic(), self._last
        received, dropped = Counter(dict(self.received)), Counter(dict(self.dropped))
        self._last = now, received, dropped
        self._trouble_s |= dict.fromkeys(dropped - had_dropped, now)
        warnings = warnings + [
            f"{topic} is silent"
            for topic, s in self._patience_s.items()
            if self.silence_s(topic) > s
        ]
        warnings += [
            f"dropped {cause}" for cause, at in self._trouble_s.items() if now - at < _RECENT_S
        ]
        values = {
            **{f"{t} rate (Hz)": f"{(n - had[t]) / (now - then):.2f}" for t, n in received.items()},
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
