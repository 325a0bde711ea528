"""sonar-auv csas"""

import json
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sonar_cli import batch, options, surveys
from sonar_cli.batch import BatchConfig
from sonar_cli.job import Job, Show
from sonar_cli.outputs import inputs_under, protect, require_any
from sonar_core.config import FrameConfig, RecordingConfig
from sonar_core.errors import InputError
from sonar_perception.csas.config import AlignmentConfig, SaliencyConfig

if TYPE_CHECKING:
    from sonar_perception.survey.store import Entry, Store

_LIBRARIES = ["sonar_perception.csas.fusion", "sonar_core.readers.subapertures"]
_SCENES = "scenes.json"
"""In a job's folder: the first pass of each scene that it made, and what it could not read."""


@click.command("csas", short_help="Align circular-SAS passes, and find their targets.")
@click.argument("paths", metavar="PASS...", type=options.PATH, nargs=-1, required=True)
@options.out("The survey's folder, for saliency, mask, detections, flows and report.html.")
@options.settings(SaliencyConfig, AlignmentConfig, BatchConfig)
@options.settings(FrameConfig, only=("resolution", "decibels"))
@options.settings(RecordingConfig, only=("crs", "start", "end"))
def command(paths: tuple[Path, ...], out: Path, **values: Any) -> None:
    """Align circular-SAS passes of one scene, and segment its targets.

    Given a folder, it takes each folder in that for a scene, and each XTF, JSF or bag for another.
    """
    from sonar_core.readers.folder import files_of, is_bag
    from sonar_perception.csas.deliverables import LATEST
    from sonar_perception.csas.saliency import CLASSICAL
    from sonar_perception.survey.store import Entry, fingerprint
    from sonar_perception.targets.finder import SHIPPED

    require_any(paths)
    is_folder = any(path.is_dir() and not is_bag(path) for path in paths)
    scenes = _scenes(paths, out) if is_folder else [(paths[0].resolve().stem, list(paths))]
    files = [[file for path in passes for file in files_of(path)] for _, passes in scenes]
    protect([file for own in files for file in own], [out / "saliency.png", out / "mask.png"])
    models = options.absolute(values, "model", "flow_model")
    workers = BatchConfig.pick(values)
    configs = (
        SaliencyConfig.pick(values),
        AlignmentConfig.pick(values),
        FrameConfig.pick(values),
        RecordingConfig.pick(values),
    )
    used = [SHIPPED, *models] if not values["model"] else models
    settings = surveys.described(used, *configs)
    if values["model"] == CLASSICAL:
        settings["saliency"] = CLASSICAL
    window_s = [values["start"], values["end"]]

    with surveys.opened(out, "csas") as (folder, store):
        jobs = []
        for (_, passes), own in zip(scenes, files, strict=True):
            work = partial(_scan, [path.absolute() for path in passes], is_folder, *configs)
            jobs.append(Job.of(str(passes[0]), work, own + models, store.scans))
        done = batch.run(jobs, workers, _LIBRARIES)
        unread, entries, firsts = [], [], []
        fused = set()
        for (name, passes), job in zip(scenes, jobs, strict=True):
            if job not in done:
                continue
            references, errors = json.loads((job.folder / _SCENES).read_bytes())
            unread += errors
            fused |= {fingerprint(path) for path in passes if path.exists()}
            for number, path in enumerate(Path(each).resolve() for each in references):
                is_stray = number > 0
                stem = f"{name}/{path.stem}" if is_stray else name
                scan = f"{job.folder.name}/{number}"
                entries.append(Entry.made_today(path, stem, scan, window_s, settings))
                if not is_stray:
                    firsts.append(entries[-1])
        if entries:
            _drop_earlier_references(store, fused, entries)
            store.add(entries)
            store.settings[LATEST] = firsts[0].stem if len(firsts) == 1 else None
            surveys.deliver(folder, store, workers.cores())
    for error in unread:
        click.echo(f"error: {error}", err=True)
    sys.exit(bool(unread) or len(done) < len(jobs))


def _drop_earlier_references(store: "Store", fused: set[str], entries: list["Entry"]) -> None:
    """A scene that is given again may have another of its passes first."""
    outdated = fused - {each.recording for each in entries}
    store.entries = [
        each
        for each in store.entries
        if not (each.recording in outdated and each.overlaps(entries[0]))
    ]


def _scenes(paths: tuple[Path, ...], out: Path) -> list[tuple[str, list[Path]]]:
    """Each one's name and passes."""
    from sonar_core.readers.folder import IMAGE_SUFFIXES, SIDECAR_SUFFIXES

    scenes = []
    folders = dict[Path, list[Path]]()
    for path in dict.fromkeys(each for given in paths for each in inputs_under(given, out)):
        if path.suffix.lower() in (".npz", *IMAGE_SUFFIXES, *SIDECAR_SUFFIXES):
            folders.setdefault(path.parent, []).append(path)
        else:  # A survey line, which is no pass round the same place as its neighbours.
            scenes.append((path.resolve().stem, [path]))
    for folder, own in folders.items():
        # Pictures that lie beside sub-aperture stacks are previews or masks of them.
        stacks = [path for path in own if path.suffix.lower() == ".npz"]
        scenes.append((folder.resolve().name, stacks or own))
    return scenes


def _scan(
    passes: list[Path],
    is_folder: bool,
    config: SaliencyConfig,
    alignment: AlignmentConfig,
    frames: FrameConfig,
    recording: RecordingConfig,
    folder: Path,
    cores: int,
    show: Show,
) -> None:
    """In a folder, a pass that does not open is skipped, and a refused one stands alone."""
    from sonar_core.geodesy import metric_crs
    from sonar_core.readers import open_source
    from sonar_perception.csas.alignment import Aligner
    from sonar_perception.csas.fusion import fuse
    from sonar_perception.csas.saliency import Saliency

    sources, errors = [], []
    for path in passes:
        try:
            source = open_source(path, frames, recording)
        except InputError as error:
            if not is_folder:
                raise
            errors.append(str(error))
            continue
        sources.append(source)
        if source.positioned and not source.crs and recording.crs:
            source.crs = metric_crs(recording.crs)
    tools = Saliency(config), Aligner(alignment)
    refused = fuse(folder / "0", sources, *tools, cores, show) if sources else []
    strays = refused if is_folder else []
    for number, source in enumerate(strays, 1):
        fuse(folder / str(number), [source], *tools)
    references = [str(each.path) for each in sources[:1] + strays]
    (folder / _SCENES).write_text(json.dumps([references, errors]))
