"""The names and ids of alarm types and devices."""

import re
import unicodedata
import warnings
from collections.abc import Hashable, Iterable
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pandas as pd

from .table import Table

LOST = ["NaN", "#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!"]  # what programs put for a name that they lack
_INTEGER = r"(0|-?[1-9][0-9]{0,17})([.,]0)?|[0-9](\.[0-9]+)?[eE]\+0[0-9]"


def spelling(label: Hashable) -> str:
    """What two spellings of a label share: 7, "7" and 7.0, or "Link  Down" and "LINK DOWN"."""
    text = " ".join(unicodedata.normalize("NFKC", str(label)).casefold().split())
    return re.sub(r"^'?(\d+)(\.0)?$", r"\1", text)


def match(labels: Iterable[Hashable], known: Iterable[Hashable]) -> dict[Hashable, Hashable]:
    """Map each label that is among `known`, exactly or in another spelling, to the known one."""
    exact = {label: label for label in known}
    loose = {spelling(label): label for label in exact}
    found = {label: exact.get(label, loose.get(spelling(label))) for label in labels}
    return {label: other for label, other in found.items() if other is not None}


def read_labels(table: Table, *fields: str) -> list[pd.Series]:
    """Columns that draw on one set of labels. A DataFrame's stay as they are, unless it has both 1 and "1"."""
    for field in fields:
        table.refuse(table.cells[field].isna() | table.cells[field].isin([""]), "is missing")
    labels = pd.concat([table.cells[field] for field in fields])
    codes, distinct = pd.factorize(labels)
    names = pd.Series(distinct.tolist(), dtype=object)
    text = names.map(lambda name: str(int(name) if isinstance(name, float) and name % 1 == 0 else name))
    if table.delimiter:
        names = _as_ids(_one_spelling(text, np.bincount(codes), table.origin))
    elif not text.is_unique or (labels.dtype.kind == "f" and (names % 1 == 0).all()):
        names = _as_ids(text)
    labels, rows = names.infer_objects().take(codes).set_axis(labels.index), len(table.cells)
    return [labels.iloc[k * rows : (k + 1) * rows] for k in range(len(fields))]


def read_pairs(table: Table, first: str, second: str) -> list[tuple[Hashable, Hashable]]:
    """The two ends of each row. A name that stands alone on its row is paired with itself."""
    ends = table.cells[second]
    cells = table.cells.assign(**{second: ends.mask(ends.isna() | ends.isin([""]), table.cells[first])})
    return list(zip(*read_labels(replace(table, cells=cells), first, second), strict=True))


def _as_ids(names: pd.Series) -> pd.Series:
    """Text as integers if every name is one, as a spreadsheet or NumPy writes it. "007" is a name."""
    if not all(re.fullmatch(_INTEGER, name) for name in names):
        return names
    numbers = names.map(lambda name: Decimal(name.replace(",", ".")))
    return numbers.map(int) if (numbers % 1 == 0).all() else names


def _one_spelling(names: pd.Series, counts: np.ndarray, origin: str) -> pd.Series:
    """Give names that differ only in case or spacing their commonest spelling."""
    names = names.iloc[np.lexsort((names, counts))]
    usual = names.groupby(names.map(spelling)).transform("last")
    if merged := dict(zip(names[names != usual][:5], usual[names != usual], strict=False)):
        warnings.warn(f"{origin}: read as one name each: {merged}.", stacklevel=4)
    return usual.sort_index().map(lambda name: unicodedata.normalize("NFC", name).replace("\xa0", " "))
