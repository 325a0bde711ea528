"""sonar-auv csas"""

import json
import sys
from functools import partial
from pathlib import Path
from typing import Any

import click

from sonar_cli import batch, options
from sonar_cli.batch import BatchConfig
from sonar_cli.job import Job, Show
from sonar_cli.outputs import inputs_under, protect, stems
from sonar_core.config import FrameConfig
from sonar_core.errors import InputError
from sonar_perception.csas.config import AlignmentConfig, SaliencyConfig

_LIBRARIES = ["sonar_perception.csas.deliverables", "sonar_core.readers.subapertures"]


@click.command("csas")
@click.argument("paths", metavar="PASS...", type=options.PATH, nargs=-1, required=True)
@options.out("The folder for saliency, mask, detections, flows and report.html.")
@options.settings(SaliencyConfig, AlignmentConfig, BatchConfig)
@options.settings(FrameConfig, only=("resolution", "decibels"))
def command(paths: tuple[Path, ...], out: Path, **values: Any) -> None:
    """Align circular-SAS passes of one scene, and segment its targets.

    Given a survey folder, it takes each folder in that for a scene.
    """
    from sonar_core.readers.folder import files_of, is_bag
    from sonar_perception.csas.report import write_survey

    survey = any(path.is_dir() and not is_bag(path) for path in paths)
    scenes = _scenes(paths, out) if survey else {Path(): list(paths)}
    out, models = out.absolute(), options.absolute(values, "model", "flow_model")
    configs = SaliencyConfig.pick(values), AlignmentConfig.pick(values), FrameConfig.pick(values)
    jobs = []
    for name, passes in scenes.items():
        files = [file for path in passes for file in files_of(path)]
        protect(files, [out / name / "saliency.png", out / name / "mask.png"])
        work = partial(_deliver, out / name, [path.absolute() for path in passes], survey, *configs)
        jobs.append(Job.of(str(passes[0]), work, files + models, out))

    done = batch.run(jobs, BatchConfig.pick(values), _LIBRARIES)
    results = [json.loads(job.result.read_bytes()) for job in done]
    rows = {
        Path(folder).relative_to(out): own
        for each in results
        for folder, own in each["rows"].items()
    }
    if rows and Path() not in rows:
        write_survey(out, rows)
        rows = {Path(): [row for own in rows.values() for row in own]}
    for name, own in rows.items():
        click.echo(f"{out / name / 'detections.csv'}: {len(own)} detections")
    unread = [error for each in results for error in each["errors"]]
    for error in unread:
        click.echo(f"error: {error}", err=True)
    sys.exit(bool(unread) or len(done) < len(jobs))


def _scenes(paths: tuple[Path, ...], out: Path) -> dict[Path, list[Path]]:
    """The passes of each folder, by the name of its outputs' folder."""
    folders: dict[Path, list[Path]] = {}
    for path in dict.fromkeys(each for given in paths for each in inputs_under(given, out)):
        folders.setdefault(path.parent, []).append(path)
    # Pictures that lie beside sub-aperture stacks are previews or masks of them.
    passes = [[p for p in own if p.suffix.lower() == ".npz"] or own for own in folders.values()]
    names = stems(list(folders), whole=True) if len(folders) > 1 else [""]
    return dict(zip(map(Path, names), passes, strict=True))


def _deliver(
    folder: Path,
    passes: list[Path],
    survey: bool,
    config: SaliencyConfig,
    alignment: AlignmentConfig,
    frames: FrameConfig,
    result: Path,
    cores: int,
    show: Show,
) -> list[Path]:
    """In a survey, a pass that does not open is skipped, and a refused one stands alone."""
    from sonar_core.readers import open_source
    from sonar_core.writers.files import atomic
    from sonar_perception.csas.alignment import Aligner
    from sonar_perception.csas.deliverables import deliver
    from sonar_perception.csas.saliency import Saliency

    sources, errors = [], []
    for path in passes:
        try:
            sources.append(open_source(path, frames))
        except InputError as error:
            if not survey:
                raise
            errors.append(str(error))
    tools = Saliency(config), Aligner(alignment)
    delivered = {folder: deliver(folder, sources, *tools, cores, show)} if sources else {}
    strays = delivered[folder].refused if survey and sources else []
    for name, source in zip(stems([each.path for each in strays]), strays, strict=True):
        delivered[folder / name] = deliver(folder / name, [source], *tools)
    with atomic(result) as scratch:
        rows = {str(path): each.rows for path, each in delivered.items()}
        scratch.write_text(json.dumps({"rows": rows, "errors": errors}))
    return [result, *(file for each in delivered.values() for file in each.files)]
