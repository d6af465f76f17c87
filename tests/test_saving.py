"""Saved runs come back whole, and bad files are refused."""

import json
import zipfile
from io import BytesIO
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import causalmask as cm

SMALL = cm.Scenario.small(timestamp_noise=30)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("runs") / "run.zip"
    cm.train(SMALL, steps=300, progress=False).save(path)
    return path


def rewrite(source, target, name, change):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        for member in old.namelist():
            new.writestr(member, change(old.read(member)) if member == name else old.read(member))
    return target


def assert_same(run, loaded):
    pd.testing.assert_frame_equal(*(cm.evaluate(r.scenario, r.policy, 50) for r in (run, loaded)))
    pd.testing.assert_frame_equal(run.episodes, loaded.episodes)
    pd.testing.assert_frame_equal(run.scores, loaded.scores)
    assert (run.agent, run.seed, run.steps) == (loaded.agent, loaded.seed, loaded.steps)
    assert nx.utils.graphs_equal(run.scenario.graph, loaded.scenario.graph)


@pytest.mark.parametrize("agent", cm.agents.AGENTS)
@pytest.mark.parametrize(
    "options",
    [{}, {"graph": None}, {"graph": SMALL.graph}, {"preset": "paper"}],
    ids=["learn", "plain", "fixed", "paper"],
)
def test_a_loaded_run_evaluates_identically(tmp_path, agent, options):
    run = cm.train(SMALL, agent, steps=530, progress=False, **options)
    run.save(tmp_path / "run.zip")
    loaded = cm.load_run(tmp_path / "run.zip")
    assert_same(run, loaded)
    assert loaded.discovery == run.discovery


def test_odd_names_pins_and_a_starting_graph_survive(tmp_path):
    graph = nx.path_graph(["告警", 7, ("a", 1), '=a"b\n'], nx.DiGraph)
    scenario = cm.Scenario.from_graph(graph, nx.grid_2d_graph(2, 2))
    run = cm.train(scenario, graph=cm.Discovery(graph, [("告警", 7)]), steps=np.int64(5), progress=False)
    run.save(tmp_path / "new folder" / "run")
    loaded = cm.load_run(tmp_path / "new folder" / "run")
    assert_same(run, loaded)
    assert loaded.discovery.required == (("告警", 7),) and loaded.discovery.start.edges == graph.edges


def test_a_file_of_format_version_1_opens_whole():
    run = cm.load_run(Path(__file__).with_name("run_version_1.zip"))
    assert (run.steps, run.seed, run.agent.model, run.discovery.eta) == (2000, 0, "scorer", 0.15)
    assert run.graph.edges == cm.graphs.small().edges and run.episodes.steps.sum() > 1900
    trained, untrained = (
        cm.evaluate(run.scenario, p).reward.mean() for p in (run.policy, cm.policies.uniform(run.graph))
    )
    assert trained > untrained + 0.03


def test_your_own_mask_must_be_passed_in_again(tmp_path):
    def mine(observations, graph, network):
        return network.counts(observations) > 1

    run = cm.train(SMALL, mask=mine, steps=50, progress=False)
    run.save(tmp_path / "run.zip")
    with pytest.raises(ValueError, match="your own mask, 'mine'"):
        cm.load_run(tmp_path / "run.zip")
    assert_same(run, cm.load_run(tmp_path / "run.zip", mask=mine))


def test_a_failed_save_leaves_the_old_file(saved, tmp_path, monkeypatch):
    def full_disk(*arguments, **options):
        raise OSError("no space left")

    run, path = cm.load_run(saved), tmp_path / "run.zip"
    path.write_bytes(b"precious")
    monkeypatch.setattr(np, "save", full_disk)
    with pytest.raises(OSError, match="no space"):
        run.save(path)
    assert path.read_bytes() == b"precious" and list(tmp_path.iterdir()) == [path]


def test_a_newer_file_asks_for_an_upgrade(saved, tmp_path):
    newer = rewrite(
        saved, tmp_path / "a", "run.json", lambda text: json.dumps(json.loads(text) | {"version": 3})
    )
    with pytest.raises(ValueError, match=r"version 3.*upgrade"):
        cm.load_run(newer)


def test_damage_is_named_or_harmless(saved, tmp_path):
    whole, run, rng, refused = saved.read_bytes(), cm.load_run(saved), np.random.default_rng(0), 0
    for k, place in enumerate(rng.integers(len(whole), size=60)):
        damaged = whole[:place] + (bytes([whole[place] ^ 255]) + whole[place + 1 :]) * (k % 4 > 0)
        (tmp_path / "a").write_bytes(damaged)
        try:
            assert_same(run, cm.load_run(tmp_path / "a"))
        except ValueError as error:
            refused += "damaged" in str(error)
    assert refused > 50


def test_a_file_can_neither_unpickle_nor_name_other_classes(saved, tmp_path):
    pickled = BytesIO()
    np.save(pickled, np.array([{}]), allow_pickle=True)
    with pytest.raises(ValueError, match="allow_pickle"):
        cm.load_run(rewrite(saved, tmp_path / "a", "weights/actor.kind.npy", lambda _: pickled.getvalue()))
    with pytest.raises(ValueError, match=r"damaged.*Popen"):
        cm.load_run(
            rewrite(saved, tmp_path / "b", "run.json", lambda text: text.replace(b'"PPO"', b'"Popen"'))
        )
