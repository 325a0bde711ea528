"""What the last stretch of seabed looked like."""

import numpy as np

_MAX_ROWS = 200
"""However slowly the vehicle goes."""


class Memory:
    """Tables with a row for each second of pings, over the last `length_m` of travel."""

    def __init__(self, length_m: float) -> None:
        self._length_m = length_m
        self.tables: list[np.ndarray] = []
        self.age_m = np.empty(0)
        """(rows,): the travel since each row."""

    def add(self, travel_m: float, *tables: np.ndarray) -> None:
        """The new rows are always kept."""
        keep = self.age_m + travel_m < self._length_m
        keep[:-_MAX_ROWS] = False
        old = [table[keep] for table in self.tables] or [table[:0] for table in tables]
        self.tables = [np.concatenate(pair) for pair in zip(old, tables, strict=True)]
        self.age_m = np.r_[self.age_m[keep] + travel_m, np.linspace(travel_m, 0, len(tables[0]))]
