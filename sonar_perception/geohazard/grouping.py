"""Things that are linked, directly or through others."""

from collections.abc import Hashable, Iterable, Sequence
from typing import TypeVar

from scipy.cluster.hierarchy import DisjointSet

T = TypeVar("T", bound=Hashable)


def groups(items: Sequence[T], links: Iterable[tuple[T, T]]) -> list[list[T]]:
    """In the order of `items`, within each group and between them."""
    sets = DisjointSet(items)
    for a, b in links:
        sets.merge(a, b)
    found: dict[T, list[T]] = {}
    for item in items:
        found.setdefault(sets[item], []).append(item)
    return list(found.values())
