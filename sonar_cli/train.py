"""sonar-auv train"""

import importlib.util
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import click

from sonar_cli import options, surveys
from sonar_cli.outputs import refuse_existing
from sonar_cli.progress import progress
from sonar_core.config import FrameConfig
from sonar_core.digests import stamp_of
from sonar_core.errors import InputError
from sonar_train.config import FoldConfig, MbCednConfig, ProxyConfig, TrainingConfig


@click.group("train")
def command() -> None:
    """Train a model on your own data.

    An interrupted run resumes when it is given again.
    """


def _trainer(argument: str, summary: str) -> Callable[[Callable], click.Command]:
    def decorate(function: Callable) -> click.Command:
        function = options.settings(TrainingConfig)(function)
        function = options.out("The model file to make.")(function)
        function = click.argument("data", metavar=argument, type=options.PATH)(function)
        return command.command(short_help=summary)(function)

    return decorate


@_trainer("DATA", "Boulders and rock, from reviews or masks.")
@options.settings(ProxyConfig, FoldConfig)
@options.settings(FrameConfig, only=("resolution", "decibels"))
def geohazard(data: Path, out: Path, **values: Any) -> None:
    """Boulders and rock, from a reviewed survey, or DATA/images/ and the masks/ of some of them."""
    _require_torch()
    from sonar_perception.survey.table import NAME
    from sonar_train.geohazard.from_masks import GeohazardTask

    if (data / NAME).is_file() and not (data / "images").is_dir():
        _from_reviews(data, out, values)
        return
    config = ProxyConfig.pick(values)
    _segmenter(
        data, out, values, lambda items: GeohazardTask(config, items, FrameConfig.pick(values))
    )


@_trainer("DATA", "Targets, from masks or boxes.")
@options.settings(MbCednConfig, FoldConfig)
@options.settings(FrameConfig, only=("resolution", "decibels"))
def saliency(data: Path, out: Path, **values: Any) -> None:
    """Targets, from DATA/images/ and the masks/, or YOLO or VOC labels/, of some of them."""
    _require_torch()
    from sonar_train.paper_saliency.task import PaperSaliencyTask
    from sonar_train.targets.task import TargetTask

    config = MbCednConfig.pick(values)
    default = MbCednConfig()
    is_shipped = config.start == default.start
    if is_shipped and (config.width, config.fold) != (default.width, default.fold):
        raise InputError("--width and --fold are for the paper's network: give --start too")
    task = TargetTask() if is_shipped else PaperSaliencyTask(config)
    _segmenter(data, out, values, lambda _: task, takes_boxes=True)


@_trainer("DATA", "Alignment of passes, with no labels.")
def flow(data: Path, out: Path, **values: Any) -> None:
    """Alignment of passes, from any images or sub-aperture stacks under DATA."""
    _require_torch()
    from sonar_core.readers import open_source
    from sonar_core.readers.folder import inputs_in
    from sonar_train.flow import pictures, train
    from sonar_train.samples import with_seabed

    paths = inputs_in(data / "images" if (data / "images").is_dir() else data)
    if not paths:
        raise InputError(f"{data}: is not a folder with images in it")
    run = _run(out, values, paths)
    any_scale = FrameConfig(resolution=0.1)
    sources = (open_source(path, any_scale) for path in paths)
    frames = (each for source in sources for each in with_seabed(lambda s: [s.whole()], source))
    if not (images := [each for frame in frames for each in pictures(frame)]):
        raise InputError(f"{data}: has no picture with seabed in it")
    _finish(out, run, train(images, run, out))


@_trainer("ROUTE", "The paper's place matcher, for one route.")
def matcher(data: Path, out: Path, **values: Any) -> None:
    """The paper's place matcher, for one route."""
    _require_torch()
    from sonar_nav_tr.route import Route
    from sonar_train.matcher import train

    with Route.open(data) as route:
        run = _run(out, values, [data])
        _finish(out, run, train(route, run, out))


def _from_reviews(data: Path, out: Path, values: dict[str, Any]) -> None:
    from sonar_perception.survey import journal
    from sonar_perception.survey.survey import was_delivered
    from sonar_train.geohazard.from_reviews import train
    from sonar_train.geohazard.reviews import ReviewedSurvey

    for config in (ProxyConfig, FoldConfig, FrameConfig):
        if config.pick(values) != config():
            raise InputError(f"{data}: is a survey, which takes only --effort and --seed")
    refuse_existing(out, "a model")
    surveys.job_in(data)
    with surveys.opened(data, "geohazards") as (folder, store):
        if not was_delivered(data):
            surveys.deliver(folder, store)
        survey = ReviewedSurvey(folder.path)
        files = [data / journal.NAME, *map(survey.chart.imagery, survey.chart.entries)]
        _say(out, train(survey, _run(out, values, filter(Path.exists, files)), out))


def _segmenter(
    data: Path,
    out: Path,
    values: dict[str, Any],
    task: Callable[[Any], Any],
    takes_boxes: bool = False,
) -> None:
    from sonar_train.folder import read_folder
    from sonar_train.segmentation import train

    folds = FoldConfig.pick(values)
    items = read_folder(data, folds.group_by, takes_boxes)
    run = _run(out, values, [path for item in items for path in (item.path, item.mask) if path])
    _say(out, train(task(items), items, FrameConfig.pick(values), folds.folds, run, out))


def _run(out: Path, values: dict[str, Any], files: Iterable[Path]) -> Any:
    from sonar_train.run import Run

    refuse_existing(out, "a model")
    stamps = [(path.name, *stamp_of(path)) for path in files]
    return Run(out, TrainingConfig.pick(values), (sorted(values.items()), stamps), progress)


def _finish(out: Path, run: Any, facts: dict[str, object]) -> None:
    from sonar_core.report.page import Section
    from sonar_train import report

    report.write(out, run, [Section("Result", facts=facts)])
    run.finish()
    _say(out, facts)


def _say(out: Path, facts: dict[str, object]) -> None:
    from sonar_train.report import report_path

    for name, value in (facts | {"Model": out, "Report": report_path(out)}).items():
        click.echo(f"{name}: {value}")


def _require_torch() -> None:
    if not importlib.util.find_spec("torch"):
        raise InputError('training needs torch: run `make setup`, or `pip install ".[train]"`')
