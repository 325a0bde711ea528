"""sonar-auv csas"""

import logging
from pathlib import Path
from typing import Any

import click

from sonar_cli import options
from sonar_cli.outputs import protect
from sonar_cli.progress import progress
from sonar_core.config import FrameConfig
from sonar_perception.csas.config import AlignmentConfig, SaliencyConfig


@click.command("csas")
@click.argument("paths", metavar="PASS...", type=options.PATH, nargs=-1, required=True)
@options.out("The folder for saliency, mask, detections, flows and report.html.")
@options.settings(SaliencyConfig, AlignmentConfig)
@options.settings(FrameConfig, only=("resolution", "decibels"))
def command(paths: tuple[Path, ...], out: Path, **values: Any) -> None:
    """Align circular-SAS passes of one scene, and segment its targets."""
    import cv2
    import numpy as np

    from sonar_core.readers import open_source
    from sonar_core.report.page import write_report
    from sonar_core.writers import detections
    from sonar_core.writers.files import atomic, write_png
    from sonar_perception.csas import report
    from sonar_perception.csas.alignment import Aligner
    from sonar_perception.csas.saliency import Saliency
    from sonar_perception.csas.scene import Scene

    protect(paths, [out / "saliency.png", out / "mask.png"])
    first, *others = [open_source(path, FrameConfig.pick(values)) for path in paths]
    saliency, aligner = Saliency(SaliencyConfig.pick(values)), Aligner(AlignmentConfig.pick(values))
    with progress("Passes") as show:
        scene = Scene(saliency, first.whole())
        passes = [report.pass_figure(first.path.name, scene.reference, None)]
        for number, source in enumerate(others, 1):
            show(number / len(paths))
            frame = source.whole()
            alignment = aligner.align(scene.reference, frame)
            scene.add(saliency.evidence(frame), alignment)
            if not alignment.accepted:
                logging.warning("%s: does not align with the first pass; left out", source.path)
            with atomic(out / f"flow_{number}.npy") as scratch:
                np.save(scratch, alignment.flow)
            passes.append(report.pass_figure(source.path.name, frame, alignment.confidence))
    result = scene.result()
    write_png(out / "saliency.png", cv2.convertScaleAbs(result.saliency, alpha=255))
    write_png(out / "mask.png", result.mask.astype(np.uint8) * 255)
    rows = [detections.to_row(first.path.name, each, first.crs) for each in result.detections]
    detections.write_rows(out / "detections.csv", detections.COLUMNS, rows)
    section = report.section(passes, scene.reference, result.saliency, result.detections)
    write_report(out / "report.html", first.path.name, [section])
    click.echo(f"{out / 'detections.csv'}: {len(rows)} detections")
