"""Command options, made from the config classes."""

from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from sonar_core.settings import Settings, value_type

PATH = click.Path(path_type=Path, readable=False)
"""Not checked here: the reader's own error is one line, and names the cause."""


def settings(
    *configs: type[Settings], only: tuple[str, ...] = ()
) -> Callable[[Callable], Callable]:
    def decorate(function: Callable) -> Callable:
        for item in reversed([item for config in configs for item in fields(config)]):
            if only and item.name not in only:
                continue
            kind = value_type(item.type)
            choices = item.metadata["choices"]
            function = click.option(
                f"--{item.name.replace('_', '-')}",
                type=click.Choice(choices) if choices else kind,
                is_flag=kind is bool,
                default=item.default,
                show_default=bool(item.default),
                help=item.metadata["description"],
            )(function)
        return function

    return decorate


def out(description: str) -> Callable[[Callable], Callable]:
    return click.option("--out", type=PATH, required=True, help=description)


def absolute(values: dict[str, Any], *names: str) -> list[Path]:
    """Makes the options that name a file absolute, for a worker elsewhere. Gives those files."""
    given = [name for name in names if values[name] and Path(values[name]).is_file()]
    values |= {name: str(Path(values[name]).absolute()) for name in given}
    return [Path(values[name]) for name in given]
