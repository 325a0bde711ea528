"""Files to frames. Each reader is imported when it is needed, because their libraries are slow."""

from pathlib import Path

from sonar_core.config import FrameConfig, RecordingConfig
from sonar_core.errors import InputError, reading
from sonar_core.readers.folder import IMAGE_SUFFIXES, SIDECAR_SUFFIXES, is_storage
from sonar_core.readers.source import Source


def open_source(
    path: Path | str, config: FrameConfig | None = None, recording: RecordingConfig | None = None
) -> Source:
    """Opens an XTF, bag, GeoTIFF, image, sidecar or sub-aperture stack."""
    path = Path(path)
    with reading(path):
        path.stat()
        return _open(path, config or FrameConfig(), recording or RecordingConfig())


def _open(path: Path, config: FrameConfig, recording: RecordingConfig) -> Source:
    suffix = path.suffix.lower()
    if suffix == ".xtf":
        from sonar_core.readers.xtf import Xtf

        return Xtf(path, config, recording)
    if path.is_dir() or is_storage(path) or path.name == "metadata.yaml":
        from sonar_core.readers.bag import Bag

        return Bag(path, config, recording)
    if recording.start or recording.end:
        raise InputError("start and end are times, which only an XTF or a bag has")
    if suffix == ".npz":
        from sonar_core.readers.subapertures import SubapertureStack

        return SubapertureStack(path, config.resolution)
    if suffix in (".tif", ".tiff"):
        from sonar_core.readers.geotiff import GeoTiff, is_georeferenced

        if is_georeferenced(path):
            return GeoTiff(path, config, recording.crs)
    if suffix in (*SIDECAR_SUFFIXES, *IMAGE_SUFFIXES):
        from sonar_core.readers.waterfall import open_waterfall

        return open_waterfall(path, config)
    raise InputError("not an XTF, bag, image, sidecar (.yaml) or sub-aperture stack (.npz)")
