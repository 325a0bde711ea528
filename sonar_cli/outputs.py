"""Keeps inputs and outputs apart, and outputs from each other."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from sonar_core.errors import InputError


def inputs_under(path: Path, out: Path) -> list[Path]:
    """An input itself, or those in a folder, but for the outputs of an earlier run."""
    from sonar_core.readers.folder import inputs_in, is_bag
    from sonar_core.writers.folder import STATE
    from sonar_perception.survey.old_lines import OLD_STATE

    def holds_outputs(folder: Path) -> bool:
        has_state = any((folder / name).is_dir() for name in (STATE, OLD_STATE))
        return has_state or folder.resolve() == out.resolve()

    if not path.is_dir() or is_bag(path):
        return [path]
    if path.resolve() == out.resolve():
        raise InputError(f"{path}: its outputs would be taken for inputs; choose another --out")
    found = inputs_in(path, skip=holds_outputs)
    if not found:
        raise InputError(f"{path}: has no XTF, JSF, bag, image or sub-aperture stack in it")
    return found


def require_any(paths: Sequence[Path]) -> None:
    """A mistyped name must not leave an empty survey behind. Among others, it costs only itself."""
    if not any(path.exists() for path in paths):
        raise InputError(f"{paths[0]}: No such file or directory")


def protect(inputs: Iterable[Path], outputs: Iterable[Path]) -> None:
    if both := {path.resolve() for path in inputs} & {path.resolve() for path in outputs}:
        raise InputError(
            f"{min(both)}: is an input, and would be overwritten; choose another --out"
        )


def refuse_existing(path: Path, what: str) -> None:
    if path.exists():
        raise InputError(f"{path}: exists already, and {what} is never overwritten")
