"""A self-contained report.html."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import jinja2

from sonar_core.report.figures import Figure
from sonar_core.writers.files import atomic


@dataclass
class Section:
    title: str
    text: str = ""
    facts: dict[str, object] = field(default_factory=dict)
    figures: list[Figure] = field(default_factory=list)
    columns: Sequence[str] = ()
    rows: Sequence[Sequence[object]] = ()
    small_print: str = ""
    new_page: bool = False
    """In print."""


def write_report(path: Path, title: str, sections: Sequence[Section]) -> None:
    source = Path(__file__).with_name("report.html").read_text(encoding="utf-8")
    page = jinja2.Template(source, autoescape=True).render(title=title, sections=sections)
    with atomic(path) as scratch:
        scratch.write_text(page, encoding="utf-8")
