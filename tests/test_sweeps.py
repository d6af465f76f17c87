"""Sweeps: the table, resuming, failures, and other backends."""

from functools import partial

import joblib
import networkx as nx
import numpy as np
import pandas as pd
import pytest

import causalmask as cm
from causalmask.experiments import sweeps
from causalmask.experiments.fingerprints import fingerprint

SMALL = cm.Scenario.small()
SETTINGS = {"causal": {"steps": 300}, "plain": {"steps": 300, "graph": None}}


@pytest.fixture
def sweep(tmp_path):
    return partial(cm.sweep, seeds=[0, 1], episodes=20, folder=tmp_path, n_jobs=1, progress=False)


@pytest.fixture
def trained(monkeypatch):
    """The seed of each run that is really trained. Seed 13 is interrupted once, as by Ctrl-C."""
    seeds, untrained = [], cm.experiments.CausalPolicy.untrained

    def spy(*arguments):
        seeds.append(arguments[-1])
        if seeds.count(13) == 1 and seeds[-1] == 13:
            raise KeyboardInterrupt
        return untrained(*arguments)

    monkeypatch.setattr(cm.experiments.CausalPolicy, "untrained", spy)
    return seeds


def test_each_row_is_what_train_and_evaluate_give(sweep):
    table = sweep(cm.Scenario.small, SETTINGS, checkpoints=[250]).set_index(["name", "seed", "step"])
    scenario = cm.Scenario.small(1)
    run = cm.train(scenario, steps=300, seed=1, progress=False)
    row, played = (
        table.loc["causal", 1, 300],
        cm.evaluate(scenario, run.policy, 20, 1 + sweeps.EVALUATION_SEED),
    )
    assert (row.reward, row.f1) == (played.reward.mean(), run.scores.f1.iloc[-1])
    assert len(table) == 8 and table.loc["plain"].f1.isna().all() and table.error.isna().all()


def test_it_resumes_after_an_interrupt(sweep, trained):
    with pytest.raises(KeyboardInterrupt):
        sweep(SMALL, SETTINGS, seeds=[0, 13])
    resumed = sweep(SMALL, SETTINGS, seeds=[0, 13])
    assert trained == [0, 13, 13, 0, 13]
    pd.testing.assert_frame_equal(resumed, sweep(SMALL, SETTINGS, seeds=[0, 13], folder=None))


def test_half_a_run_is_never_kept(sweep, tmp_path):
    def interrupted(observations, graph, network):
        if graph.edges:
            raise KeyboardInterrupt
        return cm.masks.active(observations, graph, network)

    with pytest.raises(KeyboardInterrupt):
        sweep(SMALL, {"a": {"mask": interrupted}})
    assert not list(tmp_path.iterdir())


def test_other_settings_and_damaged_results_are_run_again(sweep, trained, tmp_path):
    sweep(SMALL, {"a": {"steps": 50}}, seeds=[0])
    sweep(SMALL, {"renamed": {"steps": 50}}, seeds=[0])
    assert len(trained) == 1
    next(tmp_path.iterdir()).write_text("[{")
    sweep(SMALL, {"a": {"steps": 50}}, seeds=[0])
    sweep(SMALL, {"a": {"steps": 51}}, seeds=[0])
    sweep(SMALL, {"a": {"steps": 50}}, seeds=[0], episodes=21)
    sweep(cm.Scenario.small(timestamp_noise=1), {"a": {"steps": 50}}, seeds=[0])
    assert len(trained) == 5


def test_fingerprints_tell_apart_what_a_pickle_would_not():
    def defined(source):
        space = {"__name__": "__main__", "np": np}
        exec(source, space)
        return space["rule"]

    def variants():
        yield from (cm.masks.top_k(1), cm.masks.top_k(2), cm.agents.DQN(), cm.agents.D3QN(), cm.agents.SAC())
        yield from (nx.DiGraph(["ab"]), nx.DiGraph(["ba"]), np.zeros(5000), np.arange(5000) == 2500)
        for k in (1, 2):
            yield defined(f"def rule(x): return np.abs(x) > {k}")
            yield defined(f"K = {k}\ndef helper(): return K\ndef rule(x): return [helper() for _ in x]")
            yield defined(f"rule = (lambda k: lambda x: x > k)({k})")
            yield defined(f"class rule:\n def act(self): return {k}")

    first, again = ([fingerprint(value) for value in variants()] for _ in range(2))
    assert first == again and len(set(first)) == len(first)


def test_one_failure_keeps_the_rest_and_is_tried_again(sweep, tmp_path):
    with pytest.warns(UserWarning, match="'bad' failed"):
        table = sweep(SMALL, {"bad": {"graph": nx.DiGraph(["xy"])}, "good": {"steps": 50}})
    assert table.error[:2].str.contains("unknown alarm types").all() and table.reward[2:].notna().all()
    assert len(list(tmp_path.iterdir())) == 2


def test_processes_and_a_dask_cluster_give_the_same_table(sweep):
    from distributed import Client, LocalCluster

    settings = SETTINGS | {"own rule": {"steps": 50, "mask": lambda o, graph, network: network.counts(o) > 1}}
    expected = sweep(SMALL, settings, folder=None)
    pd.testing.assert_frame_equal(sweep(SMALL, settings, folder=None, n_jobs=2), expected)
    loopback = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=1, threads_per_worker=3, **loopback) as cluster,
        Client(cluster),
        joblib.parallel_config(backend="dask"),
    ):
        pd.testing.assert_frame_equal(sweep(SMALL, settings, n_jobs=-1), expected)


@pytest.mark.parametrize(
    ("settings", "options", "message"),
    [
        ({"a": {"step": 5}}, {}, "a keyword of 'a'"),
        ({"a": "ppo"}, {}, "dict of train's keywords"),
        ({"a": {}}, {"seeds": [-1]}, "a seed"),
        ({"a": {}}, {"seeds": 5}, r"range\(5\)"),
    ],
)
def test_bad_input_is_refused_before_any_run(sweep, settings, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        sweep(SMALL, settings, **options)
