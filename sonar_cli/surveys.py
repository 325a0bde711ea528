"""What the commands that write to a survey folder share."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sonar_core.digests import digest_of
from sonar_core.errors import InputError
from sonar_core.settings import Settings

if TYPE_CHECKING:
    from sonar_core.writers.folder import OutputFolder
    from sonar_perception.survey.store import Store

JOBS = ("geohazards", "csas")
"""The commands that make a survey."""
_UNREPORTED = ("threads",)
"""Settings that change no result."""
_DIGEST_DIGITS = 12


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
        survey = Survey(folder.path)
        if survey.take_edits():
            survey.write_table()
        yield folder, store


def job_in(path: Path) -> str:
    """The command that made a survey folder."""
    from sonar_core.writers.folder import job_of
    from sonar_perception.survey.table import NAME

    job = job_of(path) or ("geohazards" if (path / NAME).is_file() else "")
    if job not in JOBS:
        raise InputError(f"{path}: is not a survey; `geohazards` or `csas` makes one")
    return job


def facts(path: Path) -> dict[str, object]:
    """For `sonar-auv info`. The lines have the names that `deliver --drop` takes."""
    from sonar_perception.survey.contact import ACCEPT, REJECT
    from sonar_perception.survey.store import Store
    from sonar_perception.survey.survey import Survey

    survey = Survey(path)
    verdicts = Counter(each.verdict for each in survey.finals())
    return {
        "made by": job_in(path),
        "lines": ", ".join(each.name for each in Store(path).entries) or "none",
        "contacts": verdicts.total(),
        "accepted": verdicts[ACCEPT],
        "rejected": verdicts[REJECT],
    }


def deliver(folder: "OutputFolder", store: "Store", cores: int = 1) -> None:
    from sonar_perception.csas.deliverables import SceneDelivery
    from sonar_perception.survey.deliverables import Delivery
    from sonar_perception.survey.table import NAME

    store.save()
    delivery = (SceneDelivery if folder.job == "csas" else Delivery)(folder, store)
    finals = delivery.run(cores)
    rejected = len(finals) - len(delivery.standing)
    noun = "detection" if len(finals) == 1 else "detections"
    said = f"{folder.path / NAME}: {len(finals)} {noun}"
    click.echo(f"{said}, of which {rejected} rejected" if rejected else said)


def described(models: list[Path], *configs: Settings) -> dict[str, Any]:
    """The settings that are set, and the models by name and checksum, for the report."""
    values = {name: value for each in configs for name, value in each.in_force().items()}
    values = {name: value for name, value in values.items() if name not in _UNREPORTED}
    values.pop("flow_model", None)
    if models:
        files = (f"{each.name} (SHA-256 {digest_of(each)[:_DIGEST_DIGITS]})" for each in models)
        values["model"] = " and ".join(files)
    return values
