"""The pictures of bounds show the numbers that they are given."""

import numpy as np
import pytest
from matplotlib.figure import Figure

from causalmask import plots, theory


@pytest.fixture
def ax():
    ax = Figure().subplots()
    yield ax
    ax.figure.draw_without_rendering()


def test_bound_counts_every_case_and_draws_the_failures_apart(ax):
    plots.bound(theory.Bound(np.array([1, 3, 0, 1]), np.array([2, 2, 1, 0])), ax=ax)
    assert [points.get_offsets().tolist() for points in ax.collections] == [[[1, 2]], [[3, 2]]]
    assert ax.get_legend_handles_labels()[1][:2] == ["2 hold (1 off the axes)", "2 fail (1 off the axes)"]


def test_slack_marks_the_median_and_skips_a_bound_on_zero(ax):
    bounds = {"a": theory.Bound(np.ones(3), np.array([2, 4, 9])), "b": theory.Bound(np.zeros(3), np.ones(3))}
    assert [label.get_text() for label in plots.slack(bounds, ax=ax).texts] == ["4.0"]


def test_mask_changes_sorts_the_actions(ax):
    pair = theory.examples.bandit([0, 0, 0], [1, 1, 0], [1, 0, 1])
    kinds = plots.theory.mask_kinds(pair, "s", "abc")
    assert kinds == {
        "allowed": [("s", "a")],
        "wrongly forbidden": [("s", "b")],
        "wrongly allowed": [("s", "c")],
    }
    assert "wrongly allowed (1)" in [
        t.get_text() for t in plots.mask_changes(pair, [r"$\bad$"], "abc", ax=ax).texts
    ]


def test_distributions_draws_a_bar_for_each_value(ax):
    plots.distributions({"p": [0.2, 0.8], "q": [1, 0]}, [r"$\bad$", "b"], ax=ax)
    assert [bar.get_width() for bar in ax.patches] == [0.2, 0.8, 1, 0]
