"""Logs of recreational sonars, which are not read: the error says how to convert them."""

from pathlib import Path
from typing import NoReturn

from sonar_core.errors import InputError

MAKERS = {
    ".dat": "Humminbird",
    ".idx": "Humminbird",
    ".son": "Humminbird",
    ".sl2": "Lowrance",
    ".sl3": "Lowrance",
    ".slg": "Lowrance",
    ".rsd": "Garmin",
}


def refuse(path: Path, *_: object) -> NoReturn:
    raise InputError(
        f"looks like a {MAKERS[path.suffix.lower()]} log, which is not read directly:"
        " convert it to a GeoTIFF mosaic with PINGMapper, and give that"
    )
