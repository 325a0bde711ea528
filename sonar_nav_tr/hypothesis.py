"""One candidate for the position, and what speaks for it."""

from dataclasses import dataclass, field

from sonar_nav_tr.belief import Belief
from sonar_nav_tr.history import History


@dataclass(frozen=True, eq=False)
class Hypothesis:
    belief: Belief
    history: History = field(default_factory=History)
    similarity: float = 0.0
    overlaps: bool = False
    """It had no fix from the latest frame, which it put on taught seabed."""
