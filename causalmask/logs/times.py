"""Times from text: numbers or dates, in whichever one notation fits the whole log."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from .table import Table

BLANKS = ["", "-", "--", "\\n", "#n/a", "n/a", "na", "nan", "nat", "none", "null"]
BLANKS += ["active", "open", "ongoing"]
# What databases put for no date: zeros, -1, or the year 1 or 9999.
NO_DATE = r"[0:./ T-]+Z?|-1\.?0?|(?:0001|9999)\D?\d\d\D?\d\d.*|[\w/.-]{3,6}[/.-](?:0001|9999)\b.*"
CLOCK = r"\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?"
ISO = rf"\d{{4}}-\d\d-\d\d(?:[T ]{CLOCK}(?:Z|[+-]\d\d:\d\d)?)?"
SHORT_DATE = r"^(?:[A-Za-z]+,? )?(\d\d?([/.-]) ?(?:\d\d?\2 ?(?:\d\d)?|[A-Za-z]{3}\2)\d\d)(?!\d),?(.*)"
DAY_AND_YEAR = r"\d{8}|\d+\D+\d+\D+\d+|\d+\W*[A-Za-z]{3,}\W*\d+|[A-Za-z]{3,}\W*\d+\D+\d+"
ZONE = r"[:T]\d\d(?!:|$)[\d.]*\s*(?:[AaPp][Mm])?\s*(?:[Zz]|UTC|GMT|[+-]\d\d?(?::?\d\d)?)\b"
# 20240131, 20240131235959 and 240131235959 are dates. Epoch seconds and milliseconds have 10 and 13 digits.
_DAY, _TIME = r"\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])", r"[0-2]\d[0-5]\d"
COMPACT = rf"(?:19|20){_DAY}(?:{_TIME}(?:[0-5]\d)?)?|{_DAY}{_TIME}[0-5]\d"
# Hours ahead of UTC. BST, CST and IST are left out, since each names more than one zone.
ZONES = {"WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9}
ZONES |= {"EDT": -4, "EST": -5, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8}
RESPELLINGS: dict[str, Any] = {
    r"\s+(?:@ )?": " ",
    r"\.0$": "",
    r"^(\d{4}) ?[年년] ?(\d+) ?[月월] ?(\d+) ?[日일] ?": r"\1-\2-\3 ",
    rf"^(?!(?:19|20){_DAY}(?:{_TIME})?\b)(\d\d)(\d\d)(\d{{4}}\b|\d\d(?=\b|\d{{6}}$))": r"\1/\2/\3 ",  # 310124
    r"(?<=/\d{4}):": " ",  # 31/Jan/2024:23:59:59
    r"(?<=\d )(\d\d?)\.(\d\d)\.(\d\d)(?!\d)": r"\1:\2:\3",  # 23.59.59
    r"(?<=\d )(\d\d?)\.(\d\d)$": r"\1:\2",
    r"(?<=:\d\d),(?=\d)|(?<=:\d\d:\d\d):(?=\d{3})": ".",
    rf"^({CLOCK}(?: ?[AaPp][Mm])?),? (.*)": r"\2 \1",  # the time of day before the date
    # A zone's name after its offset, or before it: the parser would put GMT+2 two hours behind Greenwich.
    r"(?<=[+-]\d{4}) [A-Z]{3,4}$|(?<=[+-]\d\d:\d\d)\[.*\]$|(?:UTC|GMT) ?(?=[+-]\d)": "",
    rf"\b(?:{'|'.join(ZONES)})\b": lambda name: f"{ZONES[name[0]]:+03}00",
}
ORDERS = {"day": ["%d %m %Y", "%d %m %y", "%d %b %y"], "year": ["%y %m %d", "%y %b %d"]}
ORDERS |= {"month": ["%m %d %Y", "%m %d %y", "%d %b %y"]}
NUMBER = {
    mark: rf"[+−-]?(?=\D?\d)(?:[0-9]*|[1-9]\d?\d?(?:{gap}\d\d)*(?:{gap}\d{{3}})+)(?:[{mark}]\d*)?(?:[eE][+-]?\d+)?"
    for mark, gap in [(".", r"[,\s'’]"), (",", r"[.\s'’]")]
}


def read_numbers(table: Table, fields: list[str], decimal: str | None) -> dict[str, pd.Series]:
    """Fields of text as floats, with NaN where they are blank."""
    return _read(table, fields, partial(_numbers, decimal=decimal, delimiter=table.delimiter))


def read_times(table: Table, fields: list[str], decimal: str | None, order: str | None) -> list[pd.Series]:
    """Each field as floats or as timestamps, with NaN or NaT where it is blank. `order` is a key of ORDERS."""
    times = {field: table.cells[field].infer_objects() for field in fields}
    sample = pd.concat([words(column.dropna().head(500)) for column in times.values()])
    sample = sample[~(sample.isin(BLANKS) | sample.str.fullmatch(NO_DATE))]
    compact = sample.str.fullmatch(COMPACT).mean() == 1
    unread = [field for field in fields if times[field].dtype.kind not in ("mM" if compact else "iufmM")]
    if compact or sample.str.fullmatch("|".join(NUMBER.values())).mean() < 0.5:
        times |= _read(table, unread, partial(_dates, order=order))
    else:
        times |= read_numbers(table, unread, decimal)
    for field, column in times.items():
        if column.dtype.kind != "M":
            times[field] = column.dt.total_seconds() if column.dtype.kind == "m" else column.astype(float)
            table.refuse(np.isinf(times[field]), "is not finite")
    return list(times.values())


def _read(table: Table, fields: list[str], parse: Callable[..., pd.Series]) -> dict[str, pd.Series]:
    """Parse each distinct cell once. One notation serves all the fields, so a clear value settles the rest."""
    codes, distinct = pd.factorize(table.cells[fields].to_numpy(object).ravel("F"))
    text = pd.Series([str(cell).strip() for cell in distinct.tolist()], dtype=object)

    def spread(values: pd.Series) -> dict[str, pd.Series]:
        parts = zip(fields, codes.reshape(len(fields), len(table.cells)), strict=True)
        return {f: values.reindex(part).set_axis(table.cells.index).rename(f) for f, part in parts}

    def refuse(bad: pd.Series, problem: str) -> None:
        for column in spread(bad[bad]).values() if bad.any() else ():
            table.refuse(column.notna(), problem)

    return spread(parse(text[~text.str.lower().isin(BLANKS)], refuse))


def _numbers(text: pd.Series, refuse: Callable, decimal: str | None, delimiter: str | None) -> pd.Series:
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', not {decimal!r}.")
    # A point is a decimal point, unless a comma or semicolons hint at a locale where it groups digits.
    marks = decimal or (".," if delimiter == ";" or "," in "".join(text) else ".")
    fits = pd.DataFrame({mark: text.str.fullmatch(NUMBER[mark]) for mark in marks}, dtype=bool)
    mark = fits.sum().idxmax()
    refuse(~fits[mark], f"is not a number like the others, with {mark!r} for decimals")
    if len(marks) == 2 and fits.all(axis=None):
        refuse(text.str.contains("[.,]"), "is ambiguous: it may group thousands. Pass decimal='.' or ','")
    refuse(text.str.fullmatch(r"\d[.,]\d{1,5}E\+1\d"), "has lost its last digits to a spreadsheet")
    plain = str.maketrans(dict.fromkeys(",. '’\xa0\u202f\u2009") | {mark: ".", "−": "-"})
    return text.str.translate(plain).astype(float)


def _dates(text: pd.Series, refuse: Callable, order: str | None) -> pd.Series:
    text = text[~text.str.fullmatch(NO_DATE)]
    if not all(map(re.compile(ISO).fullmatch, text.tolist())):
        usual = text.str.fullmatch(rf"\d\d?[/.]\d\d?[/.]\d+ {CLOCK}(?: [AP]M)?").all()
        for pattern, respelt in () if usual else RESPELLINGS.items():
            text = text.str.replace(pattern, respelt, regex=True)
        # The parser would fill in a missing day or year from today's date.
        whole = text.str.replace(CLOCK, "", regex=True).str.contains(DAY_AND_YEAR)
        refuse(~whole, "needs a day, a month and a year, in its cell or from columns={'start date': ...}")
        if len(parts := text.str.extract(SHORT_DATE).dropna()):
            text = (_iso_days(parts[0], refuse, order) + parts[2]).combine_first(text)
    # The general parser is slow on a 12-hour clock, which is how American spreadsheets save every row.
    twelve_hour = all(re.fullmatch(r"\d{4}-\d\d-\d\d (0?[1-9]|1[0-2]):\d\d:\d\d [AP]M", t) for t in text)
    notation = "%Y-%m-%d %I:%M:%S %p" if twelve_hour else "mixed"
    dates = pd.to_datetime(text, format=notation, utc=True, errors="coerce", cache=False)
    refuse(dates.isna(), "is not a date. Write it as 2024-01-31 23:59:59, with any zone as +01:00")
    zoned = text[dates.dt.year.between(1971, 2261)].str.contains(ZONE)  # other years mean no end yet
    refuse(~zoned & zoned.any(), "has no time zone, though other times have one")
    return dates if zoned.any() else dates.dt.tz_localize(None)


def _iso_days(days: pd.Series, refuse: Callable, order: str | None) -> pd.Series:
    """Rewrite days such as 31/01/24 as 2024-01-31, in the one order that fits them all."""
    spaced = pd.Series(days.unique(), days.unique()).str.replace(r"\W+", " ", regex=True)
    read = pd.DataFrame(pd.NaT, spaced.index, list(ORDERS))
    for name, formats in ORDERS.items():
        for notation in formats:
            read[name] = read[name].fillna(pd.to_datetime(spaced, format=notation, errors="coerce"))
    if order is None:
        fits, span = read.notna().all(), read.max() - read.min()
        day_leads = bool(re.search("[.A-Za-z]", days.iloc[0]))  # as in 31.01.24 and 31-Jan-24
        order = "day" if day_leads else read[["day", "month"]].count().idxmax()
        # The year comes last as a rule, but 24/03/09 and 24/03/10 are likelier a day apart than a year.
        closer = span["year"] < span[order] if day_leads else span["year"] <= span[order]
        if fits["year"] and (closer or not fits[order]) and days.str.match(r"\d\d").all():
            refuse(days.notna(), "may start with its year. Pass yearfirst=True, or dayfirst=True or False")
        if fits["day"] and fits["month"] and not day_leads:
            differ = days.map(read["day"] != read["month"])
            refuse(differ, "is ambiguous: the day or the month could come first. Pass dayfirst=True or False")
    refuse(days.map(read[order].isna()), f"is not a date with the {order} first")
    return days.map(read[order].dt.strftime("%Y-%m-%d"))


def words(column: pd.Series, without: str = "^$") -> pd.Series:
    """Each cell as lower-case text, with 7.0 as "7", and without what matches a pattern."""
    codes, distinct = pd.factorize(column)
    text = pd.Series([*map(str, distinct), ""], dtype=object, name=column.name).str.strip().str.lower()
    return text.str.replace(rf"{without}|\.0$", "", regex=True).take(codes).set_axis(column.index)
