"""What the commands that write to a survey folder share."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sonar_core.errors import InputError
from sonar_core.settings import Settings

if TYPE_CHECKING:
    from sonar_core.writers.folder import OutputFolder
    from sonar_perception.survey.store import Store

_UNREPORTED = ("threads",)
"""Settings that change no result."""


@contextmanager
def opened(out: Path, job: str) -> Iterator[tuple["OutputFolder", "Store"]]:
    """Locked. What would keep the results from being delivered is said before the work."""
    from sonar_core.writers.folder import OutputFolder
    from sonar_perception.survey.deliverables import GEOJSON, GEOPACKAGE, REPORT
    from sonar_perception.survey.store import Store
    from sonar_perception.survey.survey import Survey
    from sonar_perception.survey.upgrade import upgrade

    with OutputFolder(out.absolute(), job) as folder:
        store = Store(folder.path)
        upgrade(folder, store)
        folder.check([REPORT, GEOJSON, GEOPACKAGE])
        if (survey := Survey(folder.path)).take_edits():
            survey.write_table()
        yield folder, store


def job_in(path: Path) -> str:
    """The command that made a survey folder."""
    from sonar_core.writers.folder import job_of
    from sonar_perception.survey.table import NAME

    job = job_of(path) or ("geohazards" if (path / NAME).is_file() else "")
    if job not in ("geohazards", "csas"):
        raise InputError(f"{path}: is not a survey; `geohazards` or `csas` makes one")
    return job


def deliver(folder: "OutputFolder", store: "Store", cores: int = 1) -> None:
    from sonar_perception.csas.deliverables import SceneDelivery
    from sonar_perception.survey.deliverables import Delivery
    from sonar_perception.survey.table import NAME

    store.save()
    delivery = (SceneDelivery if folder.job == "csas" else Delivery)(folder, store)
    finals = delivery.run(cores)
    rejected = len(finals) - len(delivery.standing)
    said = f"{folder.path / NAME}: {len(finals)} detections"
    click.echo(f"{said}, of which {rejected} rejected" if rejected else said)


def described(models: list[Path], *configs: Settings) -> dict[str, Any]:
    """The settings that are set, and the models by name and checksum, for the report."""
    values = {name: value for each in configs for name, value in asdict(each).items() if value}
    values = {name: value for name, value in values.items() if name not in _UNREPORTED}
    files = [
        f"{p.name} (SHA-256 {hashlib.sha256(p.read_bytes()).hexdigest()[:12]})" for p in models
    ]
    values.pop("flow_model", None)
    return values | ({"model": " and ".join(files)} if files else {})


def today() -> str:
    return datetime.now(UTC).date().isoformat()
