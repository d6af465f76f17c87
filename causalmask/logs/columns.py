"""Which of a log's columns holds which field."""

from collections.abc import Hashable, Mapping
from dataclasses import replace

import pandas as pd

from .table import Layout, Table, plain
from .times import BLANKS, CLOCK, words

MAX_TYPES = 500
YES, NO = ["true", "yes", "y", "t", "1"], ["false", "no", "n", "f", "0", ""]
FLAGS = BLANKS + YES + NO
MADE_UP_DAY = r"^(?:0 days|1899-12-3\d|1900-01-01) "  # what pandas and Excel put before a time of day
TIME_OF_DAY = rf"{CLOCK}(?![\d:.]*(?: ?[ap]m)?,? (?:\d|[a-z]+,? \d)).*|\d\d?\.\d\d\.\d\d"


def _headers(stems: str, endings: str) -> list[str]:
    """Each stem with each of the endings, where _ stands for none."""
    return [f"{stem} {end}".strip(" _") for end in endings.split() for stem in stems.split()]


_KINDS, _WHEN = "alarm event alert fault problem", "_ time timestamp datetime at on ts"
_DEVICES = "device node host ne network_element site equipment source"
_STARTS = "start starts started begin raised raise created opened "
_STARTS += "occurred occurrence first_occurred first_occurrence"
_ENDS = "end ends ended stop cleared clear resolved recovery closed finish"
SYNONYMS = {
    "type": ["type", *_headers(_KINDS, "name type _"), "name", *_headers(_KINDS, "code id")],
    "device": [*_headers(_DEVICES, "_ name id"), "alarm source", "instance", "managed object"],
    "start": _headers(_STARTS, _WHEN) + _headers("_ event alarm date_and", "time timestamp datetime ts"),
    "end": _headers(_ENDS, _WHEN),
    "start date": [*_headers(f"{_STARTS} _ alarm event", "date"), "day"],
    "end date": _headers(_ENDS, "date"),
    "episode": ["episode"],
    "repaired": ["repaired"],
}


class LogLayout(Layout):
    @classmethod
    def of(cls, columns: Mapping[str, Hashable | None]) -> "LogLayout":
        """The usual headers, except for the fields that `columns` names or ignores."""
        if unknown := [field for field in columns if field not in SYNONYMS]:
            raise ValueError(f"In columns=, {unknown[0]!r} is not one of the fields {list(SYNONYMS)}.")
        named = {field: [name] for field, name in columns.items() if name is not None}
        others = {field: names for field, names in SYNONYMS.items() if field not in columns}
        return cls(named | others, [*named, "type"], "Name yours with columns={'FIELD': ...}.")

    def narrow(self, name: str, rivals: list[int], cells: pd.DataFrame) -> list[int]:
        """Rule out the columns that cannot be the field, and those that add nothing to the first."""
        header, column = cells.columns, {k: cells.iloc[:, k] for k in rivals}
        if name in self.required[:-1]:  # named by the user, perhaps as "Time (UTC)" beside "Time (local)"
            return [k for k in rivals if header[k] == self.synonyms[name][0]] or rivals
        useless = FLAGS if name == "end" else BLANKS
        first, *others = [k for k in rivals if not holds_only(column[k], useless)] or rivals[:1]
        vague = plain(header[first]) in ("type", "source")  # often a broad class, such as Equipment or SNMP

        def is_an_id(k: int) -> bool:
            count, pairs = column[k].nunique(), len(cells.iloc[:, [first, k]].drop_duplicates())
            of_names = count == pairs == column[first].nunique() and not vague
            of_rows = count == len(cells) and name == "type" and (count > MAX_TYPES or not vague)
            return plain(header[k]).endswith(("id", "code")) and (of_names or of_rows)

        return [first, *(k for k in others if not (column[k].equals(column[first]) or is_an_id(k)))]


def holds_only(column: pd.Series, allowed: list[str]) -> bool:
    return all(words(part).isin(allowed).all() for part in (column.head(100), column))


def join_days(table: Table) -> tuple[Table, pd.Series]:
    """Put its day in front of each time of day. Also says which ends took the day of their start."""
    cells, borrowed = table.cells.copy(), pd.Series(False, table.cells.index)
    for field, day in ("start", "start date"), ("end", "end date" if "end date" in cells else "start date"):
        if day not in cells or not ((own := day.startswith(field)) or field in cells):
            continue
        days = words(cells[day], without=r"[ t]0?0:00(?::00)?$")
        if packed := (width := days.str.len().max()) in (6, 7, 8) and "".join(days).isdigit():
            days = days.str.zfill(width + width % 2)  # as an integer, 010324 has lost its zero
        timed = ":" in "".join(days)
        if own and (field not in cells or holds_only(cells[field], FLAGS)):  # the day is all there is
            cells[field] = days + " 00:00" if packed else cells[day]
            for name, other in table.unused.head(100).items():
                if not timed and words(other).str.fullmatch(TIME_OF_DAY).any():
                    problem = f"may have its time of day in {name!r}. Choose with columns={{{field!r}: ...}}"
                    table.refuse(days != "", problem)
            continue
        clock, advice = words(cells[field], MADE_UP_DAY), f"Pass columns={{{field!r}: ..., {day!r}: None}}."
        if own and timed:
            table.refuse(words(cells[day]).ne(clock).rename(day), f"may be the {field} as well", advice)
        number = clock.str.fullmatch(r"\d{1,6}(?:[.,]\d*)?") & (own | (clock != "0"))  # an end of 0 is open
        if number.any() and (clock[number] != "0").any():
            size = words(table.cells.filter(["start", "end"]).stack()).str.len().max()  # 930 may be 00:09:30
            digits = clock.str.zfill(6 if size > 4 else 4).str.replace(r"(\d\d)(?=\d)", r"\1:", regex=True)
            valid = digits.str.fullmatch(r"[0-2]\d(?::[0-5]\d){1,2}") & (width > 5 and size > 2)
            table.refuse(number & ~valid, "stands beside a day, but is no time of day", advice)
            clock = clock.mask(number, digits)
        if (bare := clock.str.fullmatch(TIME_OF_DAY)).any():
            cells[field] = cells[field].astype(object).mask(bare, (days + " " + clock).str.upper())
            borrowed = bare & (not own)
    return replace(table, cells=cells), borrowed
