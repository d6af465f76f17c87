"""Find the table in a delimited text file, and the columns that matter in the table."""

import csv
import fileinput
import io
import re
import zlib
from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

import pandas as pd

MAX_ROWS, MAX_BYTES = 5_000_000, 1_000_000_000
PADDING = " \t\r\n\xa0\u2009\u202f\u3000\x1a\u200b\ufeff"
NOT_TEXT = dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], "an Excel-style workbook")
NOT_TEXT |= dict.fromkeys([".zip", ".xz", ".zst", ".tgz", ".7z"], "compressed") | {".parquet": "Parquet"}
VERBATIM = {"dtype": object, "na_filter": False, "skip_blank_lines": False, "low_memory": False}


@dataclass(frozen=True)
class Table:
    """Cells, with what it takes to tell the user where a bad one is."""

    cells: pd.DataFrame
    origin: str
    delimiter: str | None = None  # None for a DataFrame; a file's rows are indexed by line
    unused: pd.DataFrame = field(default_factory=pd.DataFrame)  # the source's other columns

    def refuse(self, bad: pd.Series, problem: str, advice: str = "") -> None:
        """Raise for the first true entry of `bad`, which is named after its column."""
        if count := bad.sum():
            row, value = bad.idxmax(), str(self.cells[bad.name].iloc[bad.argmax()])[:80]
            more = f" (and {count - 1:,} more)" if count > 1 else ""
            place = f"{'line' if self.delimiter else 'row'} {row}{more}"
            raise ValueError(f"{self.origin}, {place}: {bad.name} {value!r} {problem}. {advice}".strip())


@dataclass(frozen=True)
class Layout:
    """The fields of one kind of table, each with its accepted headers."""

    synonyms: Mapping[str, Sequence[Hashable]]
    required: Sequence[str]
    advice: str  # FIELD stands for the one in doubt

    def locate(self, header: Iterable[Hashable]) -> dict[str, list[int]]:
        """For each field that `header` holds, the positions that could be it, in the synonyms' order."""
        names, found = list(map(plain, header)), {}
        for name, synonyms in self.synonyms.items():
            rank = {plain(synonym): k for k, synonym in enumerate(synonyms)}
            found[name] = [k for _, k in sorted((rank[n], k) for k, n in enumerate(names) if n in rank)]
        return {name: rivals for name, rivals in found.items() if rivals}

    def narrow(self, name: str, rivals: list[int], cells: pd.DataFrame) -> list[int]:
        """The rivals that are left on a closer look: beside cause and effect, source is something else."""
        own = [k for k in rivals if plain(cells.columns[k]) == name]
        return own if own and {*self.required} <= {*map(plain, cells)} else rivals

    def select(self, table: Table, place: str) -> Table:
        """One column for each field that is there. A field that two columns could hold is refused."""
        header, found, taken = list(table.cells), self.locate(table.cells), dict[int, str]()
        for name in self.synonyms:
            rivals = [k for k in found.get(name, []) if k not in taken]
            rivals = self.narrow(name, rivals, table.cells) if len(rivals) > 1 else rivals
            if len(rivals) > 1 or (not rivals and name in self.required):
                problem = f"more than one {name} column:" if rivals else f"no {name} column among"
                names = [str(header[k])[:40] for k in sorted(rivals) or range(len(header))][:30]
                raise ValueError(f"{place}: {problem} {names}. {self.advice.replace('FIELD', name)}")
            taken |= dict.fromkeys(rivals, name)
        cells = table.cells.iloc[:, list(taken)].set_axis(list(taken.values()), axis=1)
        if table.delimiter:
            cells = cells.apply(lambda column: column.str.strip(PADDING))
        unused = table.cells.iloc[:, [k for k in range(len(header)) if k not in taken]]
        return replace(table, cells=cells, unused=unused)


@lru_cache(4096, typed=True)
def plain(name: Hashable) -> str:
    """A header without its case, punctuation and unit: "Start Time (s)" is "starttime"."""
    return re.sub(r"(?<=.)[(\[][^()\[\]]*[)\]]\s*$|[\W_]", "", str(name).casefold())


def check_limit(count: int, limit: int, what: str, origin: str, advice: str = "Pass a part.") -> None:
    if count > limit:
        raise ValueError(f"{origin} has at least {count:,} {what}; the limit is {limit:,}. {advice}")


def read_lines(path: Path, encoding: str) -> list[str]:
    """The lines of a text file, which may be packed as .gz or .bz2, and is neither empty nor too large."""
    check_limit(path.stat().st_size, MAX_BYTES, "bytes", path.name)
    try:
        with fileinput.hook_compressed(path, "rb") as file:
            check_limit(len(data := file.read(MAX_BYTES + 1)), MAX_BYTES, "bytes", path.name)
        text = data.decode(encoding).replace("\0", "")
    except (OSError, EOFError, zlib.error) as error:
        raise OSError(f"{path.name} cannot be read: {error}") from None
    except UnicodeDecodeError as error:
        if kind := NOT_TEXT.get(path.suffix.lower()):
            raise ValueError(f"{path.name} is {kind}. Save it as CSV, or load it with pandas.") from None
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ValueError(
            f"{path.name}, line {line}: not {error.encoding} text. Save it as CSV UTF-8, or pass its encoding: "
            "Excel writes encoding='cp1252' for CSV in Western Europe, and 'utf-16' for Unicode text."
        ) from None
    check_limit(max(map(text.count, "\r\n")) - 1, MAX_ROWS, "rows", path.name)
    if not text.strip(PADDING):
        raise ValueError(f"{path.name} is empty.")
    return list(io.StringIO(text, newline=None))


def find_header(lines: Sequence[str], layout: Layout) -> tuple[int, str, list[str]]:
    """The line number, delimiter and cells of the row that names most fields, or else has most cells."""
    splits = [
        (number, delimiter, [cell.strip(PADDING) for cell in cells])
        for number, line in enumerate(lines[:100], start=1)
        for delimiter in ",;\t|"
        for cells in csv.reader([line[:100_000]], delimiter=delimiter, skipinitialspace=True)
    ]
    return max(splits, key=lambda s: (n := len(layout.locate(s[2])), 0 if n else sum(map(bool, s[2]))))


def split_rows(lines: Sequence[str], top: int, delimiter: str, header: list[str], origin: str) -> Table:
    """The cells below line `top` as text, indexed by line, without the empty rows."""
    # The first row gives pandas the width. Empty cells beyond it are dropped here, and others refused.
    body = [delimiter.join("x" * len(header)), *(line.rstrip(delimiter + PADDING) for line in lines[top:])]
    rows, text = pd.DataFrame(), io.BytesIO("\n".join([*body, ""]).encode())
    with suppress(pd.errors.ParserError):
        rows = pd.read_csv(text, sep=delimiter, header=None, skipinitialspace=True, **VERBATIM)
    rows.index += top
    if len(rows) < len(body):  # pandas cannot say where a row starts, and lets a stray quote swallow rows
        reader, starts = csv.reader(body, delimiter=delimiter, skipinitialspace=True, strict=True), [top]
        try:
            for row in reader:
                if len(row) > len(header):
                    raise csv.Error(f"{len(row)} cells under a header of {len(header)}")
                starts.append(top + reader.line_num)
        except csv.Error as error:
            advice = f"Either a quote is never closed, or a value that holds {delimiter!r} needs quotes."
            raise ValueError(f"{origin}, line {starts[-1]}: {error}. {advice}") from None
        rows.index = starts[:-1]
    return Table(rows[rows.to_numpy(bool).any(axis=1)][1:].set_axis(header, axis=1), origin, delimiter)


def parse_table(lines: Sequence[str], layout: Layout, origin: str) -> Table:
    """The layout's fields as text. Only titles, empty rows and repeats of the header are skipped."""
    top, delimiter, header = find_header(lines, layout)
    skipped = lines[top - 1].strip(PADDING), "```"  # the fence of a table copied from Markdown
    lines = ["" if line.strip(PADDING) in skipped else line for line in lines]
    return layout.select(split_rows(lines, top, delimiter, header, origin), f"{origin}, line {top}")
