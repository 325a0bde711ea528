"""The `sonar-auv` command. Each subcommand imports its libraries when it runs."""

import logging
import sys

import click

from sonar_cli import (
    convert,
    csas,
    deliver,
    demo,
    evaluate,
    geohazards,
    info,
    localize,
    review,
    simulate,
    teach,
    train,
)
from sonar_core.errors import InputError


@click.group(context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="sonar_auv", message="%(package)s %(version)s")
def cli() -> None:
    """Teach and repeat, geohazards and circular SAS, from sonar recordings."""


for module in (
    teach,
    localize,
    geohazards,
    csas,
    review,
    deliver,
    train,
    evaluate,
    simulate,
    convert,
    info,
    demo,
):
    # Click would cut a first line short to fit, but wraps a summary.
    module.command.short_help = module.command.short_help or module.command.help.partition("\n")[0]
    cli.add_command(module.command)


def main() -> None:
    logging.basicConfig(format="warning: %(message)s")
    logging.getLogger("rasterio").setLevel(logging.CRITICAL)
    try:
        cli()
    except InputError as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else error
        sys.exit(f"error: {cause}")
