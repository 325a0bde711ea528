"""Files to frames."""

from importlib import import_module
from pathlib import Path

from sonar_core.config import FrameConfig, RecordingConfig
from sonar_core.errors import InputError, reading
from sonar_core.readers import fishfinder, formats
from sonar_core.readers.source import Source


def open_source(
    path: Path | str, config: FrameConfig | None = None, recording: RecordingConfig | None = None
) -> Source:
    """Opens a file of any format in `formats.FORMATS`, or a bag's folder."""
    path = Path(path)
    recording = recording or RecordingConfig()
    with reading(path):
        path.stat()
        if (kind := formats.format_of(path)) is None:
            if path.suffix.lower() in fishfinder.MAKERS:
                fishfinder.refuse(path)
            raise InputError(f"not {formats.NAMES}")
        if (recording.start or recording.end) and not kind.has_times:
            raise InputError("start and end are times, which only an XTF, a JSF or a bag has")
        module, name = kind.reader.split(":")
        reader = getattr(import_module(f"{__name__}.{module}"), name)
        return reader(path, config or FrameConfig(), recording)
