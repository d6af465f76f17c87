"""Read an alarm log: one row for each alarm, with its type, device, start and end."""

import warnings
from collections.abc import Hashable, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path

import pandas as pd

from .labels import read_labels
from .table import Layout, Table, frame_table, parse_table, read_lines
from .times import read_times

MAX_TYPES = 500
MAX_DEVICES = 100_000


def _headers(stems: str, endings: str) -> list[str]:
    """Each stem with each of the endings, where _ stands for none."""
    return [f"{stem} {end}".strip(" _") for end in endings.split() for stem in stems.split()]


_WHEN = "time timestamp datetime at on ts _ date"
_KINDS = "alarm event alert fault problem"
_TYPE_NAMES = ["type", *_headers(_KINDS, "name type _"), "name"]
SYNONYMS = {
    "type": [*_TYPE_NAMES, *_headers(_KINDS, "code id")],
    "device": [
        *_headers("device node host ne network_element site equipment source", "_ name id"),
        *["alarm source", "instance", "managed object"],
    ],
    "start": [
        *["start", "start time", "raised at"],
        *_headers("start starts started begin raised raise occurred occurrence", _WHEN),
        *_headers("first_occurred first_occurrence created opened", _WHEN),
        *["timestamp", "time", "datetime", "date and time", "event time", "alarm time", "ts", "date"],
    ],
    "end": ["end", *_headers("end ends ended stop cleared clear resolved recovery closed finish", _WHEN)],
    "episode": ["episode"],
    "repaired": ["repaired"],
    # Where the day has a column of its own, these are left over once the times are taken.
    "start date": ["start date", "date", "day", "alarm date", "event date"],
    "end date": ["end date"],
}


def read_log(
    source: str | PathLike[str] | pd.DataFrame,
    *,
    columns: Mapping[str, Hashable | None] | None = None,
    dayfirst: bool | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8-sig",
) -> pd.DataFrame:
    """A new DataFrame with the columns type, device, start and end, in the source's row order.

    `source` is a CSV or TSV file, or a DataFrame. `columns` names the source's column for any
    field whose header is unusual, as in {"type": "Fault code"}; None ignores a field. `dayfirst`
    settles dates such as 01/02/2024, and `decimal` numbers such as 1,234.

    Times come back as floats or as timestamps. With no device column, every alarm is on device 0.
    With no end column, alarms end as they start; a blank end is the last time in the log.
    The simulator's `episode` and `repaired` columns are kept.
    """
    layout = _layout(columns or {})
    if isinstance(source, pd.DataFrame):
        table = frame_table(source, layout, "The log")
    elif isinstance(source, str | PathLike):
        path = Path(source).expanduser()
        table = parse_table(read_lines(path, encoding), layout, path.name)
    else:
        raise TypeError(f"A log is a path or a DataFrame, not a {type(source).__name__}.")
    if table.cells.empty:
        raise ValueError(f"{table.origin} is empty: it has a header but no alarms.")
    _warn_of_guesses(table, columns or {})

    log = pd.DataFrame(index=table.cells.index)
    log["type"] = _labels(table, "type", MAX_TYPES)
    log["device"] = _labels(table, "device", MAX_DEVICES) if "device" in table.cells else 0
    log["start"], log["end"] = _times(table, decimal, dayfirst)
    if "episode" in table.cells:
        log.insert(0, "episode", read_labels(table, "episode")[0])
    if "repaired" in table.cells:
        log["repaired"] = _flags(table, "repaired")
    if log["end"].isna().any():
        clock = log["episode"].to_numpy() if "episode" in log else [0] * len(log)
        latest = log["end"].where(log["end"] > log["start"], log["start"])
        log["end"] = log["end"].where(log["end"].notna(), latest.groupby(clock).transform("max"))
    return log.reset_index(drop=True) if table.delimiter else log


def _layout(columns: Mapping[str, Hashable | None]) -> Layout:
    if unknown := [field for field in columns if field not in SYNONYMS]:
        raise ValueError(
            f"columns= maps a field to your header, as in {{'type': 'Fault code'}}. "
            f"{unknown[0]!r} is not one of the fields {list(SYNONYMS)}."
        )
    named = {field: [name] for field, name in columns.items() if name is not None}
    others = {field: names for field, names in SYNONYMS.items() if field not in columns}
    if any(columns.get(field, "") is None for field in ("type", "start")):
        raise ValueError("A log needs its type and start columns: neither can be None.")
    advice = "Name yours with columns={'type': ..., 'start': ...}."
    return Layout(named | others, [*named, "type", "start"], advice)


def _warn_of_guesses(table: Table, columns: Mapping[str, Hashable | None]) -> None:
    """Speak up where another of the source's columns may be the one that was meant."""
    if "device" not in table.cells and "device" not in columns and table.unused:
        warnings.warn(
            f"{table.origin} has no device column, so all its alarms are taken to be on one device. If it is "
            f"one of {table.unused[:20]}, pass columns={{'device': ...}}; if not, columns={{'device': None}}.",
            stacklevel=3,
        )
    rival = Layout({"type": _TYPE_NAMES}, [], "").locate(table.unused)
    if rival and "type" not in columns:
        warnings.warn(
            f"{table.origin} has two columns that could hold the type, and {table.unused[rival['type']]!r} "
            "was passed over. Choose with columns={'type': ...}.",
            stacklevel=3,
        )


def _labels(table: Table, field: str, limit: int) -> pd.Series:
    (labels,) = read_labels(table, field)
    if (count := labels.nunique()) > limit:
        raise ValueError(
            f"{table.origin} has {count:,} {field}s; the limit is {limit:,}. If that column "
            f"numbers the rows, name the right one with columns={{{field!r}: ...}}."
        )
    return labels


def _join_days(table: Table) -> Table:
    """Put the day in front of each time that is only a time of day."""
    cells = table.cells.copy()
    for field in ("start", "end"):
        if field in cells and (days := [f for f in (f"{field} date", "start date") if f in cells]):
            clock, day = cells[field].astype(str), cells[days[0]].astype(str)
            if clock.str.fullmatch(r"[0-2]\d(?:[0-5]\d){1,2}").all():
                clock = clock.str.replace(r"(\d\d)(?=\d)", r"\1:", regex=True)
            if (bare := clock.str.match(r"\d{1,2}(?::\d\d|\.\d\d\.\d\d$)", na=False)).any():
                cells[field] = clock.mask(bare, day + " " + clock)
    return replace(table, cells=cells)


def _times(table: Table, decimal: str | None, dayfirst: bool | None) -> tuple[pd.Series, pd.Series]:
    fields = [field for field in ("start", "end") if field in table.cells]
    joined = _join_days(table)
    times = read_times(joined, fields, decimal, dayfirst)
    start, end = times[0], times[-1]
    table.refuse(start.isna().rename("start"), "is missing")
    if end.isna().all():
        return start, start
    kinds = [(time.dtype.kind, isinstance(time.dtype, pd.DatetimeTZDtype)) for time in times]
    if kinds[0] != kinds[-1]:
        raise ValueError(
            f"{table.origin}: start is {start.dtype} but end is {end.dtype}. Make both numbers, "
            "or both dates, with a time zone on both or on neither."
        )
    if start.dtype.kind == "M" and "end date" not in table.cells:
        borrowed_day = joined.cells[fields[-1]] != table.cells[fields[-1]]
        end = end.mask(borrowed_day & (end < start), end + pd.Timedelta(days=1))
    return start, end.dt.tz_convert(start.dt.tz) if kinds[0][1] else end


def _flags(table: Table, field: str) -> pd.Series:
    if table.cells[field].dtype == bool:
        return table.cells[field]
    words = table.cells[field].astype(str).str.lower()
    yes = words.isin(["true", "yes", "y", "1"])
    no = words.isin(["false", "no", "n", "0", ""])
    table.refuse(~(yes | no), "is neither true nor false", f"Pass columns={{{field!r}: None}}.")
    return yes
