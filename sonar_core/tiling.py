"""Cuts a long axis into overlapping pieces."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple


class Span(NamedTuple):
    core: slice
    """Its own part of the axis. The cores cover the axis once."""
    whole: slice
    """The core with its margins, as far as the axis goes."""

    @property
    def inner(self) -> slice:
        """The core, counted from the start of `whole`."""
        return slice(self.core.start - self.whole.start, self.core.stop - self.whole.start)


def spans(length: int, size: int, margin: int) -> Iterator[Span]:
    for start in range(0, length, size):
        stop = min(start + size, length)
        yield Span(slice(start, stop), slice(max(start - margin, 0), min(stop + margin, length)))


def tiles(shape: tuple[int, ...], size: int, margin: int) -> list[tuple[Span, Span]]:
    """The rows and the columns of each tile, a row of tiles at a time."""
    return list(product(spans(shape[0], size, margin), spans(shape[1], size, margin)))
