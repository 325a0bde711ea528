"""The YAML file that gives an image its scale."""

from dataclasses import MISSING, dataclass
from pathlib import Path

import yaml

from sonar_core.errors import InputError, reading
from sonar_core.settings import Settings, refuse_unknown, setting


@dataclass(frozen=True)
class Sidecar(Settings):
    image: str = setting(MISSING, "Rows are pings, first to last; port is on the left.")
    across_m: float = setting(MISSING, "Ground range a column.", low=1e-4, high=10)
    along_m: float = setting(MISSING, "Travel a row.", low=1e-4, high=10)
    nadir_column: float | None = setting(None, "The column under the sonar.", low=-1e5, high=1e5)
    nodata: float | None = setting(None, "The value of pixels without data.")
    altitude_m: float | None = setting(None, "The sonar's altitude.", low=0.01, high=2000)
    bathymetry: str | None = setting(None, "Heights in metres: same extent, any resolution.")
    vertical_uncertainty: str | None = setting(None, "As bathymetry.")


def read_sidecar(path: Path) -> Sidecar:
    with reading(path, yaml.YAMLError), path.open("rb") as file:
        # The node tree keeps values as typed, so that 0647 is not octal, and keeps repeated keys.
        root = yaml.compose(file, yaml.SafeLoader)
        if not isinstance(root, yaml.MappingNode):
            raise InputError("a sidecar has lines such as 'image: line.png' and 'across_m: 0.1'")
        values: dict[str, str | None] = {}
        for key, value in root.value:
            refuse_unknown([str(key.value)], Sidecar.names())
            if key.value in values or not isinstance(value, yaml.ScalarNode):
                raise InputError(f"line {key.start_mark.line + 1}: {key.value} takes one value")
            values[key.value] = None if value.tag.endswith(":null") else value.value
        if str(values.get("nodata")).lower().strip(".") == "nan":
            del values["nodata"]  # NaN is always no data.
        return Sidecar.pick(values)
