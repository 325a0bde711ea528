"""The inputs in a folder, and the files that make up each."""

import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from sonar_core.errors import InputError
from sonar_core.readers import formats
from sonar_core.readers.sidecar import read_sidecar

IMAGE_SUFFIXES = formats.IMAGE.suffixes + formats.TIFF.suffixes
SIDECAR_SUFFIXES = formats.SIDECAR.suffixes
_STORAGE = re.compile(r"(?P<bag>[^.].*?)(?P<part>_\d+)?\.(mcap|db3)(\.zstd)?", re.IGNORECASE)


def is_storage(path: Path) -> bool:
    return bool(_STORAGE.fullmatch(path.name))


def is_bag(folder: Path) -> bool:
    """It has metadata.yaml, or no input but the numbered files of one recording."""
    if not folder.is_dir():
        return False
    if (folder / "metadata.yaml").exists():
        return True
    names = [_STORAGE.fullmatch(each.name) for each in folder.iterdir() if _may_be_input(each)]
    return all(names) and len({each["bag"] for each in names if each}) == 1


def inputs_in(folder: Path, skip: Callable[[Path], bool] = lambda subfolder: False) -> list[Path]:
    """The inputs under a folder, in order. The files that a sidecar names count as that sidecar."""
    found = _candidates(folder, skip)
    named = {each.resolve() for path in found for each in files_of(path) if each != path}
    return [path for path in found if path.resolve() not in named]


def files_of(path: Path) -> list[Path]:
    """The files that reading an input reads."""
    if path.is_dir() or path.name == "metadata.yaml":
        folder = path if path.is_dir() else path.parent
        return sorted(filter(is_storage, folder.iterdir()))
    if path.suffix.lower() in SIDECAR_SUFFIXES:
        with suppress(InputError):  # Opening it says what is wrong.
            sidecar = read_sidecar(path)
            names = (sidecar.image, sidecar.bathymetry, sidecar.vertical_uncertainty)
            return [path, *(path.parent / name for name in names if name)]
    return [path]


def _candidates(folder: Path, skip: Callable[[Path], bool]) -> list[Path]:
    if is_bag(folder):
        return [folder]
    if not folder.is_dir():
        return []
    found: list[Path] = []
    for path in sorted(filter(_may_be_input, folder.iterdir())):
        if not path.is_dir():
            found.append(path)
        elif not skip(path) and not folder.resolve().is_relative_to(path.resolve()):  # A link back.
            found += _candidates(path, skip)
    return found


def _may_be_input(path: Path) -> bool:
    return formats.format_of(path) is not None and not path.name.startswith(".")
