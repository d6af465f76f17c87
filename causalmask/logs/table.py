"""Find the table in a delimited text file, and the columns that matter in the table."""

import csv
import io
import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

MAX_ROWS = 5_000_000
MAX_BYTES = 1_000_000_000
DELIMITERS = ",;\t|"
PADDING = "\0\x1a\u200b\ufeff"  # invisible, like the spaces around a cell
HEADER_WITHIN = 100  # lines


@dataclass(frozen=True)
class Table:
    """Cells, with what it takes to tell the user where a bad one is."""

    cells: pd.DataFrame
    origin: str
    delimiter: str | None = None  # None for a DataFrame; a file's rows are indexed by line
    unused: Sequence[Hashable] = ()  # the headers of the source's other columns

    def refuse(self, bad: pd.Series, problem: str, advice: str = "") -> None:
        """Raise for the first true entry of `bad`, which is named after its column."""
        if not bad.any():
            return
        first, others = int(bad.to_numpy().argmax()), int(bad.sum()) - 1
        row = bad.index[first]
        value = self.cells.loc[[row], [bad.name]].iloc[0, 0]
        more = f" (and {others:,} more)" if others else ""
        raise ValueError(
            f"{self.origin}, {'line' if self.delimiter else 'row'} {row}{more}: "
            f"{bad.name} {str(value)[:80]!r} {problem}. {advice}".strip()
        )


@dataclass(frozen=True)
class Layout:
    """The fields of one kind of table, each with its accepted headers, the best first."""

    synonyms: Mapping[str, Sequence[Any]]
    required: Sequence[str]
    advice: str

    def locate(self, header: Sequence[Hashable]) -> dict[str, int]:
        """The position in `header` of each field that it holds."""
        names = [_plain(name) for name in header]
        found: dict[str, int] = {}
        for field, synonyms in self.synonyms.items():
            matches = [names.index(name) for name in map(_plain, synonyms) if name in names]
            if free := [place for place in matches if place not in found.values()]:
                found[field] = free[0]
        return found

    def select(self, header: Sequence[Hashable], place: str) -> dict[str, int]:
        """As `locate`, refusing a header that lacks a required field or repeats one."""
        found = self.locate(header)
        for field in self.required:
            if field not in found:
                examples = " or ".join(map(repr, self.synonyms[field][:3]))
                raise ValueError(
                    f"{place}: no {field} column ({examples}) among "
                    f"{[str(name)[:40] for name in header[:30]]}. {self.advice}"
                )
        names = [_plain(name) for name in header]
        for position in found.values():
            if names.count(names[position]) > 1:
                raise ValueError(f"{place}: two columns are called {header[position]!r}.")
        return found


def _plain(name: Hashable) -> str:
    """A header without its case, punctuation and unit: "Start Time (s)" is "starttime"."""
    return re.sub(r"(?<=.)[(\[][^()\[\]]*[)\]]\s*$|[\W_]", "", str(name).casefold())


def check_size(path: Path) -> None:
    """Refuse a file that is too large, before reading it."""
    if (size := path.stat().st_size) > MAX_BYTES:
        raise ValueError(f"{path.name} has {size:,} bytes; the limit is {MAX_BYTES:,}.")


def _check_rows(rows: int, origin: str) -> None:
    if rows > MAX_ROWS:
        raise ValueError(f"{origin} has {rows:,} rows; the limit is {MAX_ROWS:,}. Pass a part.")


def read_lines(path: Path, encoding: str) -> list[str]:
    """The lines of a text file that is neither empty nor too large."""
    check_size(path)
    try:
        text = path.read_text(encoding)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ValueError(
            f"{path.name}, line {line}: not {error.encoding} text. Save it as CSV UTF-8, or pass its encoding: "
            "Excel writes encoding='cp1252' for CSV in Western Europe, and 'utf-16' for Unicode text."
        ) from None
    _check_rows(text.count("\n") - 1, path.name)
    if not text or text.isspace():
        raise ValueError(f"{path.name} is empty.")
    return list(io.StringIO(text))


def split_rows(
    lines: Sequence[str], delimiter: str, origin: str, skip: int = 0
) -> Iterator[tuple[int, list[str]]]:
    """The line number and the cells of each row that is not empty."""
    reader = csv.reader(islice(lines, skip, None), delimiter=delimiter, skipinitialspace=True)
    line = skip + 1
    try:
        for row in reader:
            cells = [cell.strip().strip(PADDING) for cell in row]
            if reader.line_num + skip > line:
                _check_quotes(lines[line - 1 : reader.line_num + skip], delimiter)
            if any(cells):
                yield line, cells
            line = skip + reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"{origin}, line {line}: unreadable row ({error}).") from None


def _check_quotes(lines: Sequence[str], delimiter: str) -> None:
    """A row may span lines, but a stray quote must not swallow the rows that follow it."""
    try:
        list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        raise csv.Error("a quote is never closed") from None


def find_header(lines: Sequence[str], layout: Layout) -> tuple[int, str, list[str]]:
    """The line number, delimiter and cells of the row that looks most like the header."""
    splits = [
        (number, delimiter, [cell.strip() for cell in cells])
        for number, line in enumerate(lines[:HEADER_WITHIN], start=1)
        for delimiter in DELIMITERS
        for cells in csv.reader([line[:100_000]], delimiter=delimiter, skipinitialspace=True)
    ]

    def likeness(split: tuple[int, str, list[str]]) -> tuple[int, int]:
        found = layout.locate(split[2])
        return len(found), 0 if found else sum(map(bool, split[2]))

    return max(splits, key=likeness)


def parse_table(lines: Sequence[str], layout: Layout, origin: str) -> Table:
    """The layout's fields as text. Only titles, empty rows and repeated headers are skipped."""
    top, delimiter, header = find_header(lines, layout)
    found = layout.select(header, f"{origin}, line {top}")
    columns: dict[str, list[str]] = {field: [] for field in found}
    numbers, width = [], len(header)
    for number, row in split_rows(lines, delimiter, origin, skip=top):
        if row == header:
            continue
        if any(row[width:]):
            raise ValueError(
                f"{origin}, line {number}: {len(row)} cells under a header of {width}. "
                f"Put quotes around values that hold {delimiter!r}."
            )
        row += [""] * (width - len(row))
        numbers.append(number)
        for field, position in found.items():
            columns[field].append(row[position])
    return Table(
        pd.DataFrame(columns, index=numbers, dtype=object), origin, delimiter, _unused(header, found)
    )


def frame_table(frame: pd.DataFrame, layout: Layout, origin: str) -> Table:
    """A copy of the layout's fields, without the rows that are empty throughout."""
    _check_rows(len(frame), origin)
    found = layout.select(list(frame.columns), origin)
    cells = frame.dropna(how="all").iloc[:, list(found.values())]
    return Table(
        cells.set_axis(list(found), axis=1).copy(), origin, None, _unused(list(frame.columns), found)
    )


def _unused(header: Sequence[Hashable], found: dict[str, int]) -> list[Hashable]:
    return [name for position, name in enumerate(header) if name and position not in found.values()]
