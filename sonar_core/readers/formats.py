"""The table of file formats. A reader is imported when needed, as its libraries are slow."""

from pathlib import Path
from typing import NamedTuple


class Format(NamedTuple):
    suffixes: tuple[str, ...]
    reader: str
    """`module:name` of what takes the path, a FrameConfig and a RecordingConfig."""
    has_times: bool = False


BAG = Format((".bag", ".mcap", ".db3", ".mcap.zstd", ".db3.zstd"), "bag:Bag", has_times=True)
SIDECAR = Format((".yaml", ".yml"), "waterfall:open_waterfall")
TIFF = Format((".tif", ".tiff"), "geotiff:open_tiff")
IMAGE = Format((".png", ".jpg", ".jpeg", ".bmp", ".pgm", ".webp"), "waterfall:open_waterfall")
FORMATS = (
    Format((".xtf",), "xtf:Xtf", has_times=True),
    Format((".jsf",), "jsf:Jsf", has_times=True),
    BAG,
    SIDECAR,
    TIFF,
    IMAGE,
    Format((".npz",), "subapertures:open_stack"),
    Format((".son", ".sl2", ".sl3", ".slg", ".rsd"), "fishfinder:refuse", has_times=True),
)
NAMES = "an XTF, JSF, bag, image, sidecar (.yaml) or sub-aperture stack (.npz)"


def format_of(path: Path) -> Format | None:
    if path.is_dir() or path.name == "metadata.yaml":
        return BAG
    return next((each for each in FORMATS if path.name.lower().endswith(each.suffixes)), None)
