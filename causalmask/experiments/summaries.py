"""From a sweep's table to one row for each run, and from those to medians over seeds."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

FORMS = {"share": ".0%", "reached": ",.0f", "shd": ".0f", "steps": ".1f", "alarms": ".1f"}
FORMS |= dict.fromkeys(["f1", "precision", "recall", "accuracy"], ".3f")


def outcomes(table: pd.DataFrame, goal: str = "steps <= 7") -> pd.DataFrame:
    """Each run's last row, with the first step at which it met `goal` as `reached` (infinite if it never did).

    Where the table has the `oracle`, `share` is the return as a share of the oracle's.
    """
    keys = [key for key in ("world", "name", "seed") if key in table]
    met = table.assign(reached=table.step.where(table.eval(goal), np.inf))
    last = met.assign(reached=met.groupby(keys).reached.transform("min")).groupby(keys).tail(1)
    return last.assign(share=last.reward / last.oracle) if "oracle" in table else last


def medians(runs: pd.DataFrame, columns: Sequence[str], by: str | list[str] = "name") -> pd.DataFrame:
    """Each column as "median [lowest, highest]". Over five seeds, that range is a 94% interval for the median.

    >>> medians(pd.DataFrame({"name": "a", "f1": [0.5, 0.9, 0.8]}), ["f1"]).f1["a"]
    '0.800 [0.500, 0.900]'
    """

    def cell(values: pd.Series) -> str:
        form = FORMS.get(str(values.name), "z.2f")
        middle, low, high = (
            "never" if x == np.inf else format(x, form) for x in (values.median(), values.min(), values.max())
        )
        return "" if values.isna().all() else f"{middle} [{low}, {high}]"

    return runs.groupby(by, sort=False)[list(columns)].agg(cell)
