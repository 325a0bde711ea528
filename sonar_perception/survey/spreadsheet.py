"""A CSV as a spreadsheet saved it, so that it can be written back the same way."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import charset_normalizer

from sonar_core.errors import InputError
from sonar_core.writers.detections import Row
from sonar_core.writers.files import guarded, typed_text

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
"""Those that Excel saves in. The first that fits is right, since any text fits the last."""
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\r?\n', re.IGNORECASE)
_DECIMAL = re.compile(r"-?\d+([.,])\d+")


class Dialect(NamedTuple):
    encoding: str = "utf_8"
    first_line: str = ""
    """Excel's `sep=` line."""
    delimiter: str = ","
    decimal: str = "."
    newline: str = "\r\n"


class Spreadsheet(NamedTuple):
    dialect: Dialect
    headings: dict[str, str]
    """Each column, and how it is spelled in the file."""
    rows: list[tuple[int, dict[str, str | None]]]
    """Each with the number of its line. None is blank."""


def parse(data: bytes, known: Sequence[str], needed: Sequence[str] = ()) -> Spreadsheet:
    """The `known` columns may be spelled in any case."""
    matches = charset_normalizer.from_bytes(
        data, cp_isolation=_ENCODINGS, threshold=1e9, preemptive_behaviour=False
    )
    if not matches:
        raise InputError("is not UTF-8, so its reviews cannot be kept; save it as CSV UTF-8")
    match = min(matches, key=lambda each: _ENCODINGS.index(each.encoding))
    text = str(match)
    first = _SEPARATOR_LINE.match(text)
    body = text[first.end() :] if first else text
    lines_above = 1 if first else 0
    heading_line = body.partition("\n")[0]
    delimiter = first[1] if first else max(",;\t", key=heading_line.count)
    reader = csv.reader(
        io.StringIO(body, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    try:
        spelled = next(reader, [])
        names = [_column_name(each, known) for each in spelled]
        lines = [(reader.line_num + lines_above, cells) for cells in reader]
    except csv.Error as error:
        raise InputError(f"line {reader.line_num + lines_above}: {error}") from None
    if missing := [name for name in needed if name not in names]:
        raise InputError(
            f"its first row has no {missing[0]} column, so its reviews cannot be kept;"
            " restore the headings, or move it"
        )
    if twice := [name for name in names if name and names.count(name) > 1]:
        raise InputError(f"has two columns named {twice[0]!r}; rename one")
    rows = [(line, _row(names, cells, line)) for line, cells in lines if "".join(cells).strip()]
    dialect = Dialect(
        "utf_8_sig" if data.startswith(codecs.BOM_UTF8) else match.encoding,
        first[0] if first else "",
        delimiter,
        _decimal_mark([row for _, row in rows], delimiter),
        "\r\n" if "\r" in heading_line else "\n",
    )
    return Spreadsheet(dialect, {a: b for a, b in zip(names, spelled, strict=True) if a}, rows)


def formatted(dialect: Dialect, headings: dict[str, str], rows: Iterable[Row]) -> bytes:
    text = io.StringIO(newline="")
    text.write(dialect.first_line)
    writer = csv.writer(text, delimiter=dialect.delimiter, lineterminator=dialect.newline)
    writer.writerow(headings.values())
    writer.writerows([_cell(row.get(name), dialect) for name in headings] for row in rows)
    try:
        return text.getvalue().encode(dialect.encoding)
    except UnicodeEncodeError:  # A note or a file name has a letter that the code page lacks.
        return text.getvalue().encode("utf_8_sig", errors="replace")


def _column_name(heading: str, known: Sequence[str]) -> str:
    name = heading.strip().lower()
    return name if name in known else heading


def _row(names: list[str], cells: list[str], line: int) -> dict[str, str | None]:
    row: dict[str, str | None] = dict.fromkeys(filter(None, names))
    for index, cell in enumerate(cells):
        if index < len(names) and names[index]:
            row[names[index]] = typed_text(cell.strip()) or None
        elif cell.strip():
            raise InputError(f"line {line}: {cell!r} is in a column without a name")
    return row


def _decimal_mark(rows: list[dict[str, str | None]], delimiter: str) -> str:
    numbers = (_DECIMAL.fullmatch(row.get("length_m") or "") for row in rows)
    marks = [each[1] for each in numbers if each]
    if marks:
        return max(".,", key=marks.count)
    return "," if delimiter == ";" else "."


def _cell(value: object, dialect: Dialect) -> object:
    if isinstance(value, float):
        return repr(value).replace(".", dialect.decimal)
    return guarded(value)
