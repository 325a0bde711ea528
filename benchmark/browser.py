"""`sonar-auv review` as a process, and Chromium to drive its page."""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
NO_CHROMIUM = "needs Chromium on the PATH"
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@contextmanager
def serving(folder: Path) -> Iterator[tuple[str, subprocess.Popen]]:
    """The page's address, and its server."""
    command = [sys.executable, "-m", "sonar_cli", "review", folder, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield next(line for line in server.stdout if line.startswith("http")).split()[0], server
        finally:
            server.kill()


@contextmanager
def browser() -> Iterator:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        chromium = driver.chromium.launch(executable_path=CHROMIUM, args=_QUIET)
        yield chromium.new_context(viewport={"width": 1600, "height": 900})
        chromium.close()
