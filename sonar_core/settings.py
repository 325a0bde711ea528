"""Settings declared once. ROS parameters, command options and sidecar keys all come from here."""

import difflib
import math
from collections.abc import Mapping
from dataclasses import MISSING, asdict, dataclass, field, fields
from typing import Any, Self, get_args

from sonar_core.errors import InputError


def setting(
    default: Any,
    description: str,
    *,
    low: float = -math.inf,
    high: float = math.inf,
    choices: tuple[str, ...] = (),
) -> Any:
    return field(
        default=default,
        metadata={"description": description, "low": low, "high": high, "choices": choices},
    )


def value_type(annotation: Any) -> Any:
    """`float` for both `float` and `float | None`."""
    return (get_args(annotation) or (annotation,))[0]


@dataclass(frozen=True)
class Settings:
    """Base of the config classes: every instance is within its declared limits."""

    def __post_init__(self) -> None:
        for item in fields(self):
            value = getattr(self, item.name)
            rule = item.metadata
            if isinstance(value, int | float) and not math.isfinite(value):
                raise InputError(f"{item.name} is {value}, but must be a finite number")
            if isinstance(value, int | float) and not rule["low"] <= value <= rule["high"]:
                raise InputError(
                    f"{item.name} is {value:g}, but must be from {rule['low']:g}"
                    f" to {rule['high']:g}"
                )
            if rule["choices"] and value not in rule["choices"]:
                raise InputError(
                    f"{item.name} is {value!r}, but must be one of {', '.join(rule['choices'])}"
                )

    def in_force(self) -> dict[str, Any]:
        """For a report: all but those that are 0, empty or false."""
        return {name: value for name, value in asdict(self).items() if value}

    @classmethod
    def names(cls) -> list[str]:
        return [item.name for item in fields(cls)]

    @classmethod
    def pick(cls, values: Mapping[str, Any]) -> Self:
        """An instance from those of `values` that are this class's and are set."""
        chosen = {}
        for item in fields(cls):
            value = values.get(item.name)
            if value is None and item.default is MISSING:
                raise InputError(f"{item.name} is missing")
            if value is not None:
                chosen[item.name] = _convert(item.name, value, value_type(item.type))
        return cls(**chosen)


def refuse_unknown(given: list[str], known: list[str]) -> None:
    for name in given:
        if name not in known:
            near = difflib.get_close_matches(name.lower(), known, n=1)
            hint = f"did you mean {near[0]}?" if near else f"the settings are {', '.join(known)}"
            raise InputError(f"unknown setting {name!r}; {hint}")


def _convert(name: str, value: Any, kind: type) -> Any:
    wanted = {bool: "true or false", int: "a whole number", float: "a number such as 0.25"}
    try:
        if isinstance(value, bool) == (kind is bool):
            converted = kind(value)
            if kind is not int or converted == float(value):
                return converted
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(f"{name} is {value!r}, but must be {wanted.get(kind, 'text')}")
