"""sonar-auv review"""

import gc
import logging
import signal
import sys
import webbrowser
from functools import partial
from pathlib import Path

import click

from sonar_cli import options, surveys
from sonar_cli.batch import BatchConfig

_THREADS = 6
"""As many requests as a browser makes of one server at a time."""


@click.command("review", short_help="Judge a survey's contacts in a web page.")
@click.argument("path", metavar="DIR", type=options.PATH)
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="0 takes any free one.")
@click.option("--no-browser", is_flag=True, help="Only print the page's address.")
def command(path: Path, port: int, no_browser: bool) -> None:
    """Accept, reject, correct and add a survey's contacts, in a page on this machine.

    Each change is saved at once. Ctrl-C ends it, and brings the deliverables up to date.
    """
    from waitress import create_server

    from sonar_perception.review.app import HOST, application
    from sonar_perception.review.desk import Desk
    from sonar_perception.review.keeper import Keeper
    from sonar_perception.survey.survey import was_delivered

    deliver = partial(_deliver, path, surveys.job_in(path))
    if not was_delivered(path):
        deliver()
    desk = Desk(path.resolve())
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # Tiles come many at a time.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with Keeper(desk.survey.folder, desk.survey.is_delivered()) as keeper:
        server = create_server(
            application(desk, keeper, deliver), host=HOST, port=port, threads=_THREADS
        )
        gc.freeze()  # Searching the contacts for garbage would take longer than any request.
        address = f"http://{HOST}:{server.effective_port}/"
        click.echo(f"{address}  (Ctrl-C ends it)")
        if not no_browser and sys.stdout.isatty():
            webbrowser.open(address)
        server.run()
    desk.survey.refresh()
    if desk.survey.take_edits() or not desk.survey.is_delivered():
        deliver()


def _deliver(path: Path, job: str) -> None:
    with surveys.opened(path, job) as (folder, store):
        surveys.deliver(folder, store, BatchConfig().cores())
