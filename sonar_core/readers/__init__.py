"""Files to frames. Each reader is imported when it is needed, because their libraries are slow."""

from pathlib import Path

from sonar_core.config import FrameConfig, RecordingConfig
from sonar_core.errors import InputError, reading
from sonar_core.readers.source import Source

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".pgm", ".tif", ".tiff", ".webp")


def open_source(
    path: Path | str, config: FrameConfig | None = None, recording: RecordingConfig | None = None
) -> Source:
    """Opens an XTF, bag, GeoTIFF, image, sidecar or sub-aperture stack."""
    path = Path(path)
    with reading(path):
        path.stat()
        return _open(path, config or FrameConfig(), recording or RecordingConfig())


def inputs_in(folder: Path) -> list[Path]:
    """The inputs under a folder, in order. The files that a sidecar names count as that sidecar."""
    from sonar_core.readers.sidecar import read_sidecar

    files = sorted(
        path
        for path in folder.rglob("*")
        if not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )
    bags = [path.parent for path in files if path.name == "metadata.yaml"]
    suffixes = (".xtf", ".npz", ".mcap", ".db3", ".yaml", ".yml", *IMAGE_SUFFIXES)
    files = [path for path in files if path.suffix.lower() in suffixes and path.parent not in bags]
    named = set()
    for path in files:
        if path.suffix.lower() in (".yaml", ".yml"):
            sidecar = read_sidecar(path)
            names = (sidecar.image, sidecar.bathymetry, sidecar.vertical_uncertainty)
            named |= {(path.parent / name).resolve() for name in names if name}
    return sorted(bags + [path for path in files if path.resolve() not in named])


def _open(path: Path, config: FrameConfig, recording: RecordingConfig) -> Source:
    suffix = path.suffix.lower()
    if suffix == ".xtf":
        from sonar_core.readers.xtf import Xtf

        return Xtf(path, config, recording)
    if path.is_dir() or suffix in (".mcap", ".db3") or path.name == "metadata.yaml":
        from sonar_core.readers.bag import Bag

        return Bag(path.parent if path.name == "metadata.yaml" else path, config, recording)
    if recording.start or recording.end:
        raise InputError("start and end are times, which only an XTF or a bag has")
    if suffix == ".npz":
        from sonar_core.readers.subapertures import SubapertureStack

        return SubapertureStack(path, config.resolution)
    if suffix in (".tif", ".tiff"):
        from sonar_core.readers.geotiff import GeoTiff, is_georeferenced

        if is_georeferenced(path):
            return GeoTiff(path, config, recording.crs)
    if suffix in (".yaml", ".yml", *IMAGE_SUFFIXES):
        from sonar_core.readers.waterfall import open_waterfall

        return open_waterfall(path, config)
    raise InputError("not an XTF, bag, image, sidecar (.yaml) or sub-aperture stack (.npz)")
