"""sonar-auv geohazards"""

import logging
import sys
from pathlib import Path
from typing import Any

import click

from sonar_cli import options
from sonar_cli.outputs import protect, stems
from sonar_cli.progress import progress
from sonar_core.config import FrameConfig, RecordingConfig
from sonar_core.errors import InputError, reading
from sonar_perception.geohazard.config import CatalogueConfig, GeohazardConfig


@click.command("geohazards")
@click.argument("paths", metavar="INPUT...", type=options.PATH, nargs=-1, required=True)
@options.out("The folder for detections, maps and report.html.")
@options.settings(GeohazardConfig, CatalogueConfig, FrameConfig, RecordingConfig)
def command(paths: tuple[Path, ...], out: Path, **values: Any) -> None:
    """Find and measure boulders and rock in XTFs, bags, GeoTIFFs or images."""
    from sonar_core.readers import open_source
    from sonar_core.writers.files import write_png
    from sonar_perception.geohazard.deliverables import deliver
    from sonar_perception.geohazard.detector import Detector
    from sonar_perception.geohazard.line import scan
    from sonar_perception.geohazard.review import read_rows

    paths = tuple({path.resolve(): path for path in paths}.values())
    names = stems(paths)
    mosaics = [out / ("mosaic.tif" if len(paths) == 1 else f"{name}_mosaic.tif") for name in names]
    masks = [out / f"{name}_mask.png" for name in names]
    protect(paths, [*mosaics, *masks, out / "coverage.tif", out / "density.tif"])
    configs = FrameConfig.pick(values), RecordingConfig.pick(values)
    detector, catalogue = Detector(GeohazardConfig.pick(values)), CatalogueConfig.pick(values)
    read_rows(out / "detections.csv")  # If its reviews cannot be kept, say so before the work.
    lines = []
    for path, mosaic, mask in zip(paths, mosaics, masks, strict=True):
        try:
            source = open_source(path, *configs)
            with reading(path), progress(path.name) as show:
                line = scan(source, detector, mosaic if source.positioned else None, show)
        except InputError as error:
            click.echo(f"error: {error}", err=True)
            continue
        if source.positioned and not source.crs:
            logging.warning("%s: names no CRS; give --crs for latitude and longitude", path)
        if line.mask is not None:
            write_png(mask, line.mask)
        is_unique = sum(each.name == path.name for each in paths) == 1
        line.name, line.mask = path.resolve().name if is_unique else str(path), None
        lines.append(line)
    if lines:
        records = deliver(out, lines, catalogue)
        click.echo(f"{out / 'detections.csv'}: {len(records)} detections")
    sys.exit(len(lines) < len(paths))
