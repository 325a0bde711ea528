"""Names for outputs that neither collide nor replace an input."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from sonar_core.errors import InputError


def stems(paths: Sequence[Path]) -> list[str]:
    """Each path's stem, numbered from the second time that it comes."""
    names: list[str] = []
    for path in paths:
        name, count = path.resolve().stem, 1
        while name.lower() in map(str.lower, names):
            count += 1
            name = f"{path.resolve().stem}-{count}"
        names.append(name)
    return names


def protect(inputs: Iterable[Path], outputs: Iterable[Path]) -> None:
    if both := {path.resolve() for path in inputs} & {path.resolve() for path in outputs}:
        raise InputError(
            f"{min(both)}: is an input, and would be overwritten; choose another --out"
        )


def refuse_existing(path: Path, what: str) -> None:
    if path.exists():
        raise InputError(f"{path}: exists already, and {what} is never overwritten")
