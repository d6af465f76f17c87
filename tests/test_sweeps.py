"""Sweeps: the table, resuming, failures, and other backends."""

import os
import threading
from functools import cache, partial, wraps

import joblib
import networkx as nx
import numpy as np
import pandas as pd
import pytest

import causalmask as cm
from causalmask.experiments import sweeps
from causalmask.experiments.jobs import run_jobs

SMALL = cm.Scenario.small()
SETTINGS = {"causal": {"steps": 300}, "plain": {"steps": 300, "graph": None}}


@pytest.fixture
def sweep(tmp_path):
    return partial(cm.sweep, seeds=[0, 1], episodes=20, folder=tmp_path, n_jobs=1, progress=False)


@pytest.fixture
def trained(monkeypatch):
    """The seed of each run that is really trained. Seed 13 is interrupted once, as by Ctrl-C."""
    seeds = []

    def spy(scenario, seed, **keywords):
        seeds.append(seed)
        if seeds.count(13) == 1 and seed == 13:
            raise KeyboardInterrupt
        return cm.train(scenario, seed=seed, **keywords)

    monkeypatch.setattr(sweeps, "train", spy)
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
        sweep(SMALL, {"a": {"mask": interrupted}}, version="1")
    assert not list(tmp_path.iterdir())


class Grower:
    """A learner with a memory: each update adds one true edge. It is interrupted once it has seen `stop` steps."""

    def __init__(self, stop=np.inf):
        self.updates, self.seen, self.stop = 0, 0, stop

    def add(self, steps):
        self.seen += len(steps)

    def update(self):
        if self.seen >= self.stop:
            raise KeyboardInterrupt
        self.updates += 1
        return nx.DiGraph(list(SMALL.graph.edges)[: self.updates])


def test_a_run_interrupted_in_its_last_graph_update_is_not_kept(sweep, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        sweep(SMALL, {"a": {"graph": Grower(stop=120), "steps": 120}}, version="1")
    assert not list(tmp_path.iterdir())


def test_each_run_has_its_own_copy_of_a_learner(sweep):
    learner = Grower()
    table = sweep(SMALL, {"a": {"graph": learner, "steps": 50}})
    assert table.recall.tolist() == [1 / len(SMALL.graph.edges)] * 2 and learner.seen == 0


def test_each_checkpoint_has_a_row_from_its_own_step(sweep, monkeypatch):
    def steps_seen(scenario, policy, episodes, seed):
        return pd.DataFrame({"reward": [policy.agent.seen if hasattr(policy, "agent") else 0]})

    monkeypatch.setattr(sweeps, "evaluate", steps_seen)
    plain, marks = {"graph": None, "steps": 320}, [300, 50, 100, 51, 50, 319, 320, 999]
    resumed = {"resume": cm.train(SMALL, graph=None, steps=200, progress=False), "steps": 120}
    table = sweep(SMALL, {"plain": plain, "resumed": resumed}, seeds=[0], checkpoints=marks)
    assert table.step.tolist() == [50, 51, 100, 300, 319, 320] * 2
    assert (table.reward - table.step).between(0, 15).tolist() == [True] * 6 + [False] * 3 + [True] * 3
    assert table.reward[6:9].isna().all()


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


def own_rules(top):
    """Ways to hide a choice from anything that reads a function: each masks by `top[0]` when it runs."""

    def rule(*arguments):
        return cm.masks.top_k(top[0])(*arguments)

    class Subclass(cm.masks.top_k):
        def __call__(self, *arguments):
            return rule(*arguments)

    impostor = wraps(cm.masks.active)(partial(rule))
    helper = cache(lambda: rule)
    return [rule, Subclass(1), impostor, partial(rule), lambda *arguments: helper()(*arguments)]


@pytest.mark.parametrize("kind", range(5))
def test_a_run_with_code_of_ones_own_is_never_stale(sweep, kind):
    top = [1]
    settings = {"a": {"steps": 20, "graph": SMALL.graph, "mask": own_rules(top)[kind]}}
    first = sweep(SMALL, settings, seeds=[0])
    top[0] = 4
    again, fresh = sweep(SMALL, settings, seeds=[0]), sweep(SMALL, settings, seeds=[0], folder=None)
    assert first.mask_alone[0] != again.mask_alone[0] == fresh.mask_alone[0]


def test_a_version_vouches_for_ones_own_code_by_name(sweep, trained):
    settings = {name: {"steps": 20, "mask": own_rules([k])[0]} for name, k in (("a", 1), ("b", 4))}
    tables = [sweep(SMALL, settings, seeds=[0], version=version) for version in "112"]
    assert len(trained) == 4 and all(table.equals(tables[0]) for table in tables)


def test_data_is_reused_only_where_it_is_the_same(tmp_path):
    def values():
        yield from (cm.masks.top_k(1), cm.masks.top_k(2), cm.masks.active, cm.masks.root_candidates)
        yield from (cm.agents.DQN(), cm.agents.D3QN(), cm.agents.SAC(), cm.Discovery(), cm.Discovery.paper())
        yield from (nx.DiGraph(["ab"]), nx.DiGraph(["ba"]), np.zeros(5000), np.arange(5000) == 2500, 1, "1")
        yield from (cm.Scenario.small(0), cm.Scenario.small(1), cm.Scenario.topology())

    def kept(job):
        run_jobs({("a", 0): job}, tmp_path, 1, False)
        return len(list(tmp_path.iterdir()))

    def counts():
        return [kept(partial(sweeps._run, value)) for value in values()]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cm.experiments.jobs, "_attempt", lambda key, job: (key, [{"step": 0}]))
        assert counts() == [*range(1, 19)] and counts() == [18] * 18
        patch.setattr(cm.experiments.jobs, "_source", lambda: "edited")
        assert kept(partial(sweeps._run, 1)) == 19


def test_a_folder_under_home_resumes_with_numpy_seeds(sweep, trained, tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    sweep(
        SMALL, {"a": {"steps": np.int64(20)}}, seeds=np.arange(2), checkpoints=np.array([16]), folder="~/runs"
    )
    sweep(SMALL, {"a": {"steps": 20}}, seeds=[0, 1], checkpoints=[16], folder="~/runs")
    assert trained == [0, 1] and len(list((tmp_path / "runs").iterdir())) == 2


def test_a_folder_that_cannot_be_written_loses_no_run(sweep, tmp_path):
    (tmp_path / "file").touch()
    with pytest.warns(UserWarning, match="not kept in"):
        table = sweep(SMALL, {"a": {"steps": 20}}, folder=tmp_path / "file" / "runs")
    assert table.reward.notna().tolist() == [True, True]


def test_a_job_that_cannot_travel_or_kills_its_worker_fails_alone():
    class Unreadable:
        def __reduce__(self):
            return int, ("not here",)

    def job(*held):
        return [{"step": 1}]

    bad = {"lock": partial(job, threading.Lock()), "unreadable": partial(job, Unreadable())}
    jobs = bad | {"dies": partial(os._exit, 1), "good": partial(job)}
    with pytest.warns(UserWarning, match="failed"):
        table = run_jobs({(name, 0): job for name, job in jobs.items()}, None, 2, False)
    assert table.error[:3].str.split(":").str[0].tolist() == [
        "TypeError",
        "ValueError",
        "TerminatedWorkerError",
    ]
    assert table.step[3] == 1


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
