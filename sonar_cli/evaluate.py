"""sonar-auv evaluate"""

from pathlib import Path
from typing import Any

import click

from sonar_cli import options
from sonar_core.config import FrameConfig


@click.command("evaluate", short_help="Score a model against your own masks or boxes.")
@click.argument("task", type=click.Choice(["geohazard", "saliency"]))
@click.argument("data", type=options.PATH)
@click.option("--model", type=options.PATH, help="In place of the shipped one.")
@options.settings(FrameConfig, only=("resolution", "decibels"))
def command(task: str, data: Path, model: Path | None, **values: Any) -> None:
    """Score a model on DATA/images/ against their masks or boxes, with pixels pooled."""
    from sonar_train.evaluation import SEGMENTERS, score
    from sonar_train.folder import read_folder

    items = read_folder(data, takes_boxes=task == "saliency")
    confusion = score(SEGMENTERS[task](model), items, FrameConfig.pick(values))
    for name, value in confusion.figures().items():
        click.echo(f"{name}: {value}")
