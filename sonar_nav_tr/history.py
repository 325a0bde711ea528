"""What the recent frames have said for and against one hypothesis."""

import math
from dataclasses import dataclass, replace

import numpy as np

from sonar_nav_tr.matchers.warp import Fix

_FRAMES, _PATIENCE_FRAMES = 8, 5
_CHANCE_SCORE = 2.5
_MEMORY, _CONTRADICTED_MEMORY = 0.75, 0.375
"""The share of the evidence that is left after a frame."""
_OBJECT_RADIUS_M = 15.0
"""One wreck or one cluster of boulders fits in this, with its shadows."""
_WITHOUT_IT_SCORE = 3.5
_TRUST_A_METRE = 4.0
"""Each metre of travel with fixes lets a position that was found by search coast this far."""


@dataclass(frozen=True, eq=False)
class History:
    fixes: tuple[Fix | None, ...] = ()
    """Of the recent frames, the latest first."""
    evidence: float = 0.0
    """Recent scores over what chance gives, fading with each frame."""
    contradictions: int = 0
    """Frames of textured seabed that have not matched, since the last fix."""
    trust_m: float = math.inf
    """How far it may go without a fix. One that odometry has led to has no such limit."""
    relief: bool = True
    """How the detail was read for the last fix."""

    def with_fix(self, fix: Fix, travel_m: float, relief: bool) -> "History":
        return History(
            (fix, *self.fixes)[:_FRAMES],
            self.evidence * _MEMORY + fix.score - _CHANCE_SCORE,
            trust_m=self.trust_m + _TRUST_A_METRE * travel_m,
            relief=relief,
        )

    def with_miss(self, contradicted: bool) -> "History":
        return History(
            (None, *self.fixes)[:_FRAMES],
            self.evidence * (_CONTRADICTED_MEMORY if contradicted else _MEMORY),
            self.contradictions + contradicted,
            self.trust_m,
            self.relief,
        )

    def credited(self, evidence: float) -> "History":
        return replace(self, evidence=self.evidence + evidence)

    def fixes_in(self, frames: int = _FRAMES) -> int:
        """How many of the latest frames gave a fix."""
        return sum(fix is not None for fix in self.fixes[:frames])

    @property
    def merit(self) -> float:
        """For ranking. Each further fix counts, since it had to lie where the last one said."""
        return self.evidence + _CHANCE_SCORE * self.fixes_in()

    def has_run_of(self, frames: int) -> bool:
        """Each of that many latest frames gave a fix."""
        return self.fixes_in(frames) == frames

    @property
    def has_fix(self) -> bool:
        return self.has_run_of(1)

    @property
    def is_recent(self) -> bool:
        """One of the last two frames gave a fix, so the next has little room to be lucky in."""
        return self.fixes_in(2) > 0

    @property
    def is_alive(self) -> bool:
        return self.fixes_in(_PATIENCE_FRAMES) > 0 and self.evidence > 0

    @property
    def is_repeated(self) -> bool:
        """This frame and an earlier one gave a fix."""
        return self.has_fix and self.fixes_in() >= 2

    @property
    def is_tracking(self) -> bool:
        """This frame and one of the two before it gave a fix."""
        return self.has_fix and self.fixes_in(3) >= 2

    @property
    def is_unbroken(self) -> bool:
        """Every frame that it remembers gave a fix: no look-alike is that long."""
        return self.has_run_of(_FRAMES)

    @property
    def is_spread(self) -> bool:
        """Whether the fixes would still beat chance without any one object."""
        patches = [fix.patches for fix in self.fixes if fix and fix.patches]
        if not patches:
            return False
        place, score, share = map(np.concatenate, zip(*patches, strict=True))
        elsewhere = np.abs(place[:, None] - place) > _OBJECT_RADIUS_M
        scores = elsewhere @ score / np.sqrt(np.maximum(elsewhere @ share, 1e-9))
        return bool(scores.min() >= _WITHOUT_IT_SCORE)
