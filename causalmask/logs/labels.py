"""The names and ids of alarm types and devices."""

import re
import unicodedata
import warnings
from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import replace
from decimal import Decimal

import pandas as pd

from .table import Table


def spelling(label: Hashable) -> str:
    """What two spellings of a label share: 7 and "7", or "Link  Down" and "LINK DOWN"."""
    return " ".join(unicodedata.normalize("NFKC", str(label)).casefold().split())


def match(labels: Iterable[Hashable], known: Iterable[Hashable]) -> dict[Hashable, Hashable]:
    """Map each label that is among `known`, exactly or in another spelling, to the known one."""
    exact = {label: label for label in known}
    loose = {spelling(label): label for label in exact}
    found = {label: exact.get(label, loose.get(spelling(label))) for label in labels}
    return {label: other for label, other in found.items() if other is not None}


def _as_ids(names: pd.Series) -> pd.Series:
    """Text as integers if every name is one, as a spreadsheet or NumPy writes it. "007" is a name."""
    distinct = names.unique()
    if all(re.fullmatch(r"(0|-?[1-9][0-9]{0,17})([.,]0)?|[0-9](\.[0-9]+)?[eE]\+0[0-9]", n) for n in distinct):
        numbers = {name: Decimal(name.replace(",", ".")) for name in distinct}
        if all(number % 1 == 0 for number in numbers.values()):
            return names.map({name: int(number) for name, number in numbers.items()})
    return names.infer_objects()


def read_labels(table: Table, *fields: str) -> list[pd.Series]:
    """Columns that draw on one set of labels. A DataFrame's labels are taken as they are."""
    for field in fields:
        column = table.cells[field]
        table.refuse(column.isna() | column.isin([""]), "is missing")
    labels = pd.concat([table.cells[field] for field in fields])
    if table.delimiter:
        labels = _as_ids(_one_spelling(labels, table.origin))
    elif isinstance(labels.dtype, pd.CategoricalDtype):
        labels = labels.astype(labels.cat.categories.dtype)
    elif labels.dtype.kind == "f" and (labels % 1 == 0).all():
        labels = labels.astype("int64")
    rows = len(table.cells)
    return [labels.iloc[k * rows : (k + 1) * rows] for k in range(len(fields))]


def read_pairs(table: Table, first: str, second: str) -> list[tuple[Hashable, Hashable]]:
    """The two ends of each row. A name that stands alone on its row is paired with itself."""
    ends = table.cells[second]
    cells = table.cells.assign(**{second: ends.mask(ends.isna() | ends.isin([""]), table.cells[first])})
    return list(zip(*read_labels(replace(table, cells=cells), first, second), strict=True))


def _one_spelling(names: pd.Series, origin: str) -> pd.Series:
    """Give names that differ only in case or spacing their commonest spelling."""
    groups = defaultdict(list)
    for name in names.value_counts().sort_index().sort_values(kind="stable").index:
        groups[spelling(name)].append(name)
    if mixed := [group for group in groups.values() if len(group) > 1]:
        warnings.warn(f"{origin}: read as one name each: {mixed[:5]}.", stacklevel=4)
    usual = {
        key: unicodedata.normalize("NFC", group[-1]).replace("\xa0", " ") for key, group in groups.items()
    }
    return names.map({name: usual[key] for key, group in groups.items() for name in group})
