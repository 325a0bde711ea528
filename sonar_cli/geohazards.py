"""sonar-auv geohazards"""

import logging
import sys
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any

import click

from sonar_cli import batch, options
from sonar_cli.batch import BatchConfig
from sonar_cli.job import Job, Show
from sonar_cli.outputs import inputs_under, protect, stems
from sonar_core.config import FrameConfig, RecordingConfig
from sonar_core.errors import reading
from sonar_perception.geohazard.config import CatalogueConfig, GeohazardConfig

_LIBRARIES = ["sonar_perception.geohazard.line_file", "sonar_core.readers.xtf", "rasterio"]


@click.command("geohazards")
@click.argument("paths", metavar="INPUT...", type=options.PATH, nargs=-1, required=True)
@options.out("The folder for detections, maps and report.html.")
@options.settings(GeohazardConfig, CatalogueConfig, FrameConfig, RecordingConfig, BatchConfig)
def command(paths: tuple[Path, ...], out: Path, **values: Any) -> None:
    """Find and measure boulders and rock in XTFs, bags, GeoTIFFs, images, or folders of them."""
    from sonar_core.readers.folder import files_of
    from sonar_perception.geohazard.deliverables import deliver, read_lines
    from sonar_perception.geohazard.review import read_rows
    from sonar_perception.geohazard.segmenter import Segmenter

    inputs = list(
        {each.resolve(): each for path in paths for each in inputs_under(path, out)}.values()
    )
    names, out = stems(inputs), out.absolute()
    mosaics = [out / ("mosaic.tif" if len(inputs) == 1 else f"{name}_mosaic.tif") for name in names]
    masks = [out / f"{name}_mask.png" for name in names]
    files = [files_of(path) for path in inputs]
    protect(
        [file for each in files for file in each],
        [*mosaics, *masks, out / "coverage.tif", out / "density.tif"],
    )
    models = options.absolute(values, "model")
    configs = GeohazardConfig.pick(values), FrameConfig.pick(values), RecordingConfig.pick(values)
    catalogue = CatalogueConfig.pick(values)
    # What would spoil every input, or the reviews, is said before the work.
    read_rows(out / "detections.csv")
    if values["model"]:
        Segmenter(configs[0])

    jobs = [
        Job.of(
            str(path), partial(_scan, path.absolute(), mosaic, mask, *configs), own + models, out
        )
        for path, mosaic, mask, own in zip(inputs, mosaics, masks, files, strict=True)
    ]
    done = batch.run(jobs, BatchConfig.pick(values), _LIBRARIES)
    if lines := read_lines([job.result for job in done]):
        shared = Counter(path.name for path in inputs)
        for line, path in zip(lines, (Path(job.name) for job in done), strict=True):
            line.name = path.resolve().name if shared[path.name] == 1 else str(path)
        click.echo(f"{out / 'detections.csv'}: {len(deliver(out, lines, catalogue))} detections")
    sys.exit(len(done) < len(jobs))


def _scan(
    path: Path,
    mosaic: Path,
    mask: Path,
    config: GeohazardConfig,
    frames: FrameConfig,
    recording: RecordingConfig,
    result: Path,
    cores: int,
    show: Show,
) -> list[Path]:
    from sonar_core.readers import open_source
    from sonar_core.writers.files import write_png
    from sonar_perception.geohazard.detector import Detector
    from sonar_perception.geohazard.line import scan
    from sonar_perception.geohazard.line_file import write_line

    source = open_source(path, frames, recording)
    with reading(path):
        line = scan(
            source, Detector(config), mosaic if source.positioned else None, show, cores > 1
        )
    if source.positioned and not source.crs:
        logging.getLogger(__name__).warning(
            "%s: names no CRS; give --crs for latitude and longitude", path
        )
    if line.mask is not None:
        write_png(mask, line.mask)
    write_line(result, line)
    return [result, *[mosaic] * source.positioned, *[mask] * (line.mask is not None)]
