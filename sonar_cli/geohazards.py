"""sonar-auv geohazards"""

import logging
import sys
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from sonar_cli import batch, options, surveys
from sonar_cli.batch import BatchConfig
from sonar_cli.job import Job, Show
from sonar_cli.outputs import inputs_under, protect, require_any
from sonar_core.config import FrameConfig, RecordingConfig
from sonar_core.errors import reading
from sonar_perception.geohazard.config import CatalogueConfig, GeohazardConfig

_LIBRARIES = ["sonar_perception.survey.waterfall", "sonar_core.readers.xtf"]


@click.command("geohazards", short_help="Find and measure boulders, rock and wrecks.")
@click.argument("paths", metavar="INPUT...", type=options.PATH, nargs=-1, required=True)
@options.out("The survey's folder, for detections, maps and report.html. Lines are added to it.")
@options.settings(GeohazardConfig, CatalogueConfig, FrameConfig, RecordingConfig, BatchConfig)
def command(paths: tuple[Path, ...], out: Path, **values: Any) -> None:
    """Find and measure boulders, rock and wrecks in XTFs, JSFs, bags, images, or folders."""
    from sonar_core.readers.folder import files_of
    from sonar_perception.geohazard.segmenter import SHIPPED, Segmenter
    from sonar_perception.survey.deliverables import SEVERAL
    from sonar_perception.survey.old_lines import recognise
    from sonar_perception.survey.store import Entry
    from sonar_perception.targets import finder

    require_any(paths)
    found = (each for path in paths for each in inputs_under(path, out))
    inputs = list({each.resolve(): each for each in found}.values())
    files = [files_of(path) for path in inputs]
    maps = [out / f"{name}.tif" for name in ("mosaic", "coverage", "density")]
    own = [out / f"{path.stem}_{kind}" for path in inputs for kind in ("mosaic.tif", "mask.png")]
    protect([file for each in files for file in each], [*maps, *own])
    models = options.absolute(values, "model")
    detection = GeohazardConfig.pick(values)
    configs = detection, FrameConfig.pick(values), RecordingConfig.pick(values)
    catalogue = CatalogueConfig.pick(values)
    workers = BatchConfig.pick(values)
    if detection.model:
        Segmenter(detection)  # A bad model is refused once, and not for each input.
    used = models or [SHIPPED]
    if not detection.no_targets:
        used = [*used, finder.SHIPPED]
    settings = surveys.described(used, *configs)
    window_s = [values["start"], values["end"]]

    with surveys.opened(out, "geohazards") as (folder, store):
        jobs = [
            Job.of(str(path), partial(_scan, path.absolute(), *configs), read + models, store.scans)
            for path, read in zip(inputs, files, strict=True)
        ]
        done = batch.run(jobs, workers, _LIBRARIES)
        entries = []
        for job in done:
            path = Path(job.name).resolve()
            entry = Entry.made_today(path, path.stem, job.folder.name, window_s, settings)
            recognise(entry, store)
            entries.append(entry)
        if entries:
            store.add(entries)
            if _is_given("position_sigma_m"):  # Otherwise the survey keeps its own.
                store.settings |= asdict(catalogue)
            if len(inputs) > 1:
                store.settings[SEVERAL] = True
            surveys.deliver(folder, store, workers.cores())
    sys.exit(len(done) < len(jobs))


def _is_given(option: str) -> bool:
    return click.get_current_context().get_parameter_source(option) != ParameterSource.DEFAULT


def _scan(
    path: Path,
    config: GeohazardConfig,
    frames: FrameConfig,
    recording: RecordingConfig,
    folder: Path,
    cores: int,
    show: Show,
) -> None:
    from sonar_core.readers import open_source
    from sonar_core.readers.recording import Recording
    from sonar_core.writers.files import write_png
    from sonar_perception.geohazard.detector import Detector
    from sonar_perception.geohazard.line import scan
    from sonar_perception.geohazard.line_file import write_line
    from sonar_perception.survey.store import IMAGERY, LINE, MASK, WATERFALL
    from sonar_perception.survey.waterfall import write_waterfall

    source = open_source(path, frames, recording)
    with reading(path), (folder / IMAGERY).open("wb") as imagery:
        line = scan(source, Detector(config), imagery, show, cores > 1)
        if isinstance(source, Recording):
            write_waterfall(folder / WATERFALL, source.readings())
    if source.positioned and not source.crs:
        logging.getLogger(__name__).warning(
            "%s: names no CRS; give --crs for latitude and longitude", path
        )
    if line.mask is not None:
        write_png(folder / MASK, line.mask)
    write_line(folder / LINE, line)
