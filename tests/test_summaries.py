"""Summaries and pictures of a sweep's table."""

import numpy as np
import pandas as pd

import causalmask as cm

TABLE = pd.DataFrame(
    [
        ("$x$", 0, 100, -4.0, 30, np.nan),
        ("$x$", 0, 200, 1.0, 7, np.nan),
        ("$x$", 0, 300, 1.5, 8, 2.0),
        ("$x$", 1, 100, -2.0, 20, np.nan),
        ("$x$", 1, 300, 0.5, 9, 2.0),
        ("$x$", 2, 300, 1.0, 6, 2.0),
    ],
    columns=["name", "seed", "step", "reward", "steps", "oracle"],
)


def test_a_run_that_never_reaches_the_goal_counts_as_the_slowest():
    runs = cm.outcomes(TABLE)
    assert runs.reached.tolist() == [200, np.inf, 300] and runs.share.tolist() == [0.75, 0.25, 0.5]
    assert cm.medians(runs, ["reached", "share"]).loc["$x$"].tolist() == [
        "300 [200, never]",
        "50% [25%, 75%]",
    ]


def test_tables_may_be_joined_first():
    joined = pd.concat([TABLE, TABLE.assign(name="b", steps=1)])
    assert cm.outcomes(joined).reached.tolist() == [200, np.inf, 300, 100, 100, 300]


def test_curves_and_dots_draw_the_medians_with_names_as_text():
    ax = cm.plots.curves(TABLE, rules=pd.DataFrame({"name": "rule", "reward": [1, 2, 9]}))
    curve, rule = ax.lines
    assert curve.get_xydata().tolist() == [[100, -3], [200, 1], [300, 1]] and rule.get_ydata()[0] == 2
    assert curve.get_label() == r"\$x\$"
    assert cm.plots.dots(cm.outcomes(TABLE), "share").lines[1].get_xdata()[0] == 0.5
