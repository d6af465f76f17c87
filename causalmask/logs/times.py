"""Times from text: numbers or dates, in whichever one notation fits the whole log."""

from typing import Any

import numpy as np
import pandas as pd

from .table import Table

BLANKS = ["", "-", "--", "\\n", "#n/a", "n/a", "na", "nan", "nat", "none", "null"]
STILL_OPEN = r"active|open|ongoing|(?:0000|0001|9999)-\d\d-\d\d.*"  # what databases put for no end yet
CLOCK = r"\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?"
ISO = rf"\d{{4}}-\d\d-\d\d(?:[T ]{CLOCK}(?:Z|[+-]\d\d:\d\d)?)?"
DAY_AND_MONTH = r"^(?:[A-Za-z]+,? )?(\d{1,2})([/.-]) ?(\d{1,2})\2 ?(\d{4}|\d\d)(?!\d),?(.*)"
DAY_AND_YEAR = r"\d{8}|\d+\D+\d+\D+\d+|\d+\W*[A-Za-z]{3,}\W*\d+|[A-Za-z]{3,}\W*\d+\D+\d+"
ZONE = r"(?::\d\d|T\d{4})[\d.]*\s*(?:[AaPp][Mm])?\s*(?:[Zz]|UTC|GMT|[+-]\d\d?(?::?\d\d)?)\b"

# 20240131 and 20240131235959 are dates. Epoch seconds and milliseconds have 10 and 13 digits.
COMPACT = r"(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])(?:[0-2]\d(?:[0-5]\d){1,2})?"
# Hours ahead of UTC. BST, CST and IST are left out, since each names more than one zone.
ZONES = {"WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9}
ZONES |= {"EDT": -4, "EST": -5, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8}
RESPELLINGS: dict[str, Any] = {
    r"\s+(?:@ )?": " ",
    r"^(\d{4}) ?[年년] ?(\d+) ?[月월] ?(\d+) ?[日일] ?": r"\1-\2-\3 ",
    r"(?<=/\d{4}):": " ",  # 31/Jan/2024:23:59:59
    r"(?<=\d )(\d\d?)\.(\d\d)\.(\d\d)(?!\d)": r"\1:\2:\3",  # 23.59.59
    r"(?<=\d )(\d\d?)\.(\d\d)$": r"\1:\2",
    r"(?<=:\d\d),(?=\d)|(?<=:\d\d:\d\d):(?=\d{3})": ".",
    rf"^({CLOCK}(?: ?[AaPp][Mm])?),? (.*)": r"\2 \1",  # the time of day before the date
    r"(?<=[+-]\d{4}) [A-Z]{3,4}$|(?<=[+-]\d\d:\d\d)\[.*\]$": "",  # a zone's name after its offset
    # The parser would read GMT+2 as POSIX does, two hours behind Greenwich.
    r"(?:UTC|GMT) ?(?=[+-]\d)": "",
    rf"\b(?:{'|'.join(ZONES)})\b": lambda name: f"{ZONES[name[0]]:+03}00",
}


class _Stack:
    """The cells of several fields end to end, without the blanks.

    One notation serves them all, so a clear value in one field settles the others.
    """

    def __init__(self, table: Table, fields: list[str]) -> None:
        self.table, self.fields = table, fields
        cells = pd.Series(table.cells[fields].to_numpy(object).ravel("F"), dtype=object)
        text = cells.dropna().astype(str).str.strip()
        lower = text.str.lower()
        self.text = text[~(lower.isin(BLANKS) | lower.str.fullmatch(STILL_OPEN))]

    def unstack(self, values: pd.Series, blank: Any = np.nan) -> dict[str, pd.Series]:
        index, rows = self.table.cells.index, len(self.table.cells)
        return {
            field: values.reindex(range(k * rows, (k + 1) * rows), fill_value=blank).set_axis(index)
            for k, field in enumerate(self.fields)
        }

    def refuse(self, bad: pd.Series, problem: str, advice: str = "") -> None:
        if bad.any():
            for field, part in self.unstack(bad, False).items():
                self.table.refuse(part.rename(field), problem, advice)


def read_numbers(table: Table, fields: list[str], decimal: str | None) -> dict[str, pd.Series]:
    """Fields of text as floats, with NaN where they are blank."""
    stack = _Stack(table, fields)
    return stack.unstack(_numbers(stack, decimal))


def read_times(
    table: Table, fields: list[str], decimal: str | None, dayfirst: bool | None
) -> list[pd.Series]:
    """Each field as floats or as timestamps, with NaN or NaT where it is blank."""
    columns = {field: table.cells[field].infer_objects() for field in fields}
    if texts := [field for field in fields if columns[field].dtype.kind not in "iufmM"]:
        stack = _Stack(table, texts)
        stack.refuse(
            stack.text.str.fullmatch(r"\d[.,]\d{1,5}E\+1\d"),
            "has lost its last digits to a spreadsheet",
            "Give the column the format Number, and save it again.",
        )
        columns |= stack.unstack(
            _numbers(stack, decimal) if _looks_numeric(stack.text) else _dates(stack, dayfirst)
        )
    for field, column in columns.items():
        if column.dtype.kind == "m":
            columns[field] = column.dt.total_seconds()
        elif column.dtype.kind != "M":
            columns[field] = column.astype(float)
            table.refuse(columns[field].abs().rename(field) == np.inf, "is not finite")
    return list(columns.values())


def _number(decimal: str) -> str:
    """The pattern of a number with this decimal mark, its thousands grouped or not."""
    group = "[" + {".": ",", ",": "."}[decimal] + r"\s'’]"
    whole = rf"[0-9]+|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{2}})*(?:{group}[0-9]{{3}})+"
    return rf"[+−-]?(?:(?:{whole})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][+-]?[0-9]+)?"


def _looks_numeric(text: pd.Series) -> bool:
    sample = text.head(1000)
    if len(sample) and sample.str.fullmatch(COMPACT).all():
        return False
    return bool(sample.str.fullmatch(f"{_number('.')}|{_number(',')}").sum() >= len(sample) / 2)


def _numbers(stack: _Stack, decimal: str | None) -> pd.Series:
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', not {decimal!r}.")
    text, delimiter = stack.text, stack.table.delimiter
    fits = {}
    for mark in decimal or ".,":
        fits[mark] = text.str.fullmatch(_number(mark))
        # A point is a decimal point, unless semicolons hint at a locale where it groups digits.
        if fits[mark].all() and delimiter != ";" and not text.str.contains(",", regex=False).any():
            break
    mark = max(fits, key=lambda mark: fits[mark].sum())
    stack.refuse(~fits[mark], f"is not a number like the others, with {mark!r} for decimals")
    if len(fits) == 2 and all(fit.all() for fit in fits.values()):
        stack.refuse(
            text.str.contains("[.,]"),
            "is ambiguous: its mark could start decimals or group thousands",
            "Pass decimal='.' or decimal=','.",
        )
    plain = str.maketrans(dict.fromkeys(",. '’\xa0\u202f\u2009") | {mark: ".", "−": "-"})
    return text.str.translate(plain).astype(float)


def _dates(stack: _Stack, dayfirst: bool | None) -> pd.Series:
    text = stack.text
    if not text.str.fullmatch(ISO).all():
        for pattern, respelt in RESPELLINGS.items():
            text = text.str.replace(pattern, respelt, regex=True)
        # The parser would fill in a missing day or year from today's date.
        whole = text.str.replace(CLOCK, "", regex=True).str.contains(DAY_AND_YEAR)
        stack.refuse(~whole, "is neither a number nor a date with a day, a month and a year")
        text = _year_first(text, dayfirst, stack)
    # The general parser is slow on a 12-hour clock, which is how American spreadsheets save every row.
    twelve_hour = text.str.fullmatch(r"\d{4}-\d\d-\d\d (?:0?[1-9]|1[0-2]):\d\d:\d\d [AP]M").all()
    notation = "%Y-%m-%d %I:%M:%S %p" if twelve_hour else "mixed"
    dates = pd.to_datetime(text, format=notation, utc=True, errors="coerce")
    stack.refuse(dates.isna(), "is not a date", "Write it as 2024-01-31 23:59:59, with any zone as +01:00.")
    zoned = text.str.contains(ZONE)
    if not zoned.any():
        return dates.dt.tz_localize(None)
    stack.refuse(~zoned, "has no time zone, though other times have one")
    return dates


def _year_first(text: pd.Series, dayfirst: bool | None, stack: _Stack) -> pd.Series:
    """Rewrite dates such as 31/01/2024 in the one order of day and month that fits them all."""
    parts = text.str.extract(DAY_AND_MONTH).dropna()
    if parts.empty:
        return text
    first, mark, second, year, rest = (parts[k] for k in range(5))
    if dayfirst is None:
        ambiguous = "Pass dayfirst=True or dayfirst=False, or write dates as 2024-01-31."
        stack.refuse((mark == "-") & (year.str.len() == 2), "may start with its year", ambiguous)
        # Nobody puts the month first in 31.01.2024.
        days_lead = ((first.astype(int) > 12) | (mark == ".")).sum()
        months_lead = (second.astype(int) > 12).sum()
        if not days_lead and not months_lead:
            differ = first.astype(int) != second.astype(int)
            stack.refuse(differ, "is ambiguous: the day or the month could come first", ambiguous)
        dayfirst = bool(days_lead >= months_lead)
    day, month = (first, second) if dayfirst else (second, first)
    stack.refuse(month.astype(int) > 12, f"is not a date with the {'day' if dayfirst else 'month'} first")
    century = year.astype(int).map(lambda y: "" if y > 99 else "19" if y > 68 else "20")
    dates = century + year + "-" + month.str.zfill(2) + "-" + day.str.zfill(2) + rest
    return text.mask(text.index.isin(dates.index), dates)
