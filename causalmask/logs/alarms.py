"""Read an alarm log: one row for each alarm, with its type, device, start and end."""

import re
import warnings
from collections.abc import Hashable, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from .columns import FLAGS, MAX_TYPES, NO, YES, LogLayout, holds_only, join_days
from .labels import LOST, read_labels
from .table import MAX_ROWS, Table, check_limit, parse_table, read_lines
from .times import BLANKS, read_times, words

MAX_DEVICES = 100_000
TOTAL = r"(?i)\W*((.+ |sub-?)?totals?( (alarms|events|rows))?|sum|summe|gesamt|count|average|[合总]计)[\W\d]*"


def read_log(
    source: str | PathLike[str] | pd.DataFrame,
    *,
    columns: Mapping[str, Hashable | None] | None = None,
    dayfirst: bool | None = None,
    yearfirst: bool = False,
    decimal: str | None = None,
    encoding: str = "utf-8-sig",
) -> pd.DataFrame:
    """A new DataFrame with the columns type, device, start and end, in the source's row order.

    `source` is a CSV or TSV file, or a DataFrame. What could be read in two ways is refused, until a
    keyword settles it: `columns` names a field's column, as in {"type": "Fault code"}, or ignores it with
    None; `dayfirst` is for 01/02/2024, `yearfirst` for 24/03/09, and `decimal` for 1,234.

    Times come back as floats or as timestamps. With no device column, every alarm is on device 0.
    With no end column, alarms end as they start; one that is still open ends at the last time in the log.
    The simulator's `episode` and `repaired` columns are kept.
    """
    table = _table(source, columns := columns or {}, encoding)
    _refuse_totals(table)
    log = pd.DataFrame({"type": 0, "device": 0}, index=table.cells.index)
    for field, limit in ("type", MAX_TYPES), ("device", MAX_DEVICES):
        if field in table.cells:
            table.refuse(table.cells[field].isin(LOST), "is missing")
            (log[field],) = read_labels(table, field)
            advice = f"If that column numbers the rows, name the right one with columns={{{field!r}: ...}}."
            check_limit(log[field].nunique(), limit, f"{field}s", table.origin, advice)
    order = "year" if yearfirst else None if dayfirst is None else "day" if dayfirst else "month"
    log["start"], log["end"] = _times(table, decimal, order)
    if "episode" in table.cells:
        log.insert(0, "episode", read_labels(table, "episode")[0])
    if "repaired" in table.cells:
        flags = words(table.cells["repaired"])
        table.refuse(~flags.isin(YES + NO), "is neither true nor false", "Pass columns={'repaired': None}.")
        log["repaired"] = flags.isin(YES)
    if log["end"].isna().any():
        clock = log["episode"].to_numpy() if "episode" in log else [0] * len(log)
        latest = log["end"].where(log["end"] > log["start"], log["start"])
        log["end"] = log["end"].where(log["end"].notna(), latest.groupby(clock).transform("max"))
    if "device" not in (*table.cells, *columns) and (others := [name for name in table.unused if name]):
        warnings.warn(
            f"{table.origin} has no device column, so all its alarms are taken to be on one device. If it is "
            f"one of {others[:20]}, pass columns={{'device': ...}}; if not, columns={{'device': None}}.",
            stacklevel=2,
        )
    return log.reset_index(drop=True) if table.delimiter else log


def _table(source: object, columns: Mapping[str, Hashable | None], encoding: str) -> Table:
    layout = LogLayout.of(columns)
    if isinstance(source, pd.DataFrame):
        check_limit(len(source), MAX_ROWS, "rows", "The log")
        own = ["type", "device", "start", "end"]
        parsed = "start" in source.select_dtypes(["float", "datetime", "datetimetz"])
        read_before = parsed and own in ([*source][:4], [*source][1:5])  # then other columns are no rivals
        frame = source.filter([*own, "episode", "repaired"]) if read_before and not columns else source
        table = layout.select(Table(frame.dropna(how="all"), "The log"), "The log")
    elif isinstance(source, str | PathLike):
        table = parse_table(read_lines(path := Path(source).expanduser(), encoding), layout, path.name)
    else:
        raise TypeError(f"A log is a path or a DataFrame, not a {type(source).__name__}.")
    if not {"start", "start date"} & {*table.cells}:
        advice = "Name yours with columns={'start': ...}."
        raise ValueError(f"{table.origin}: no start column among {[*table.unused][:30]}. {advice}")
    if table.cells.empty:
        raise ValueError(f"{table.origin} is empty: it has a header but no alarms.")
    return table


def _refuse_totals(table: Table) -> None:
    """A row of sums would pass for an alarm. A label that recurs is a name, unless it says subtotal."""
    labels = table.cells.filter(["type", "device", "episode"]), table.unused.iloc[-100:, :1]
    for _, column in (*labels[0].items(), *labels[1].items()):
        counts = column.value_counts()
        totals = [n for n in counts.index if re.fullmatch(TOTAL, str(n))]
        bad = column.isin([n for n in totals if counts[n] == 1 or "sub" in n.lower()])
        replace(table, cells=column.to_frame()).refuse(bad, "marks a row of totals", "Delete that row.")


def _times(table: Table, decimal: str | None, order: str | None) -> tuple[pd.Series, pd.Series]:
    """The starts and the ends, with no end for an alarm that is still open."""
    table, borrowed_day = join_days(table)
    fields = [field for field in ("start", "end") if field in table.cells]
    advice = "Name the end with columns={'end': ...}, or pass columns={'end': None}."
    late = not pd.to_numeric(table.cells["start"].tail(100), errors="coerce").le(1).all()
    if "end" in fields and late and holds_only(table.cells["end"], FLAGS):
        table.refuse(~words(table.cells["end"]).isin([*BLANKS, "0"]), "is a yes or no, not a time", advice)
    start, end = (times := read_times(table, fields, decimal, order))[0], times[-1]
    table.refuse(start.isna(), "is missing")
    if len(fields) == 1 or (end := end.mask(_still_open(start, end))).isna().all():
        return start, start.mask(end.isna())
    if len({(time.dtype.kind, isinstance(time.dtype, pd.DatetimeTZDtype)) for time in times}) > 1:
        raise ValueError(
            f"{table.origin}: start is {start.dtype} but end is {end.dtype}. Make both numbers, "
            "or both dates, with a time zone on both or on neither."
        )
    if start.dtype.kind == "M":
        end = end.dt.tz_convert(start.dt.tz) if start.dt.tz else end
        end = end.mask(early := borrowed_day & (end < start), end.where(early) + pd.Timedelta(days=1))
    if (early := (end < start).rename("end")).sum() > max(0.9 * end.count(), 10):
        table.refuse(early, "is before its start, like most of its column", advice)
    return start, end


def _still_open(start: pd.Series, end: pd.Series) -> np.ndarray:
    """Exporters say "no end yet" with their clock's zero, a time before it, or its last time."""
    begin, finish = (t.to_numpy("M8[s]" if t.dtype.kind == "M" else None).astype(float) for t in (start, end))
    dated = end.dtype.kind == "M"
    zero = 86_400 * (dated & (begin > 1e8))  # 1970 begins at another hour in each zone
    never = finish > 9.2e9 if dated else np.isclose(finish, 2.534023e11)  # pandas' year 2262, or 9999
    return ((finish <= zero) & (zero < begin)) | never
