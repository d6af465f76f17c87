import base64
import io
import json
import re
import time
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from PIL import Image

import causalmask as cm
from causalmask import theory, widgets
from causalmask.experiments.cartpole import learn_mask
from causalmask.plots.drawing import Drawing, Path, Text, box
from causalmask.plots.paint import MARGIN, png
from causalmask.widgets.evidence import time_order

SMALL, FULL = cm.Scenario.small(), cm.Scenario.topology()
POWER, BOARD, LINK, CLOCK = cm.graphs.causal_order(SMALL.graph)
ODD = ["<b>", 'a"b', "$x$", "告警"]
ON_A_SCENARIO = [
    "EpisodePlayer",
    "GraphEditor",
    "MaskExplorer",
    "ATTExplorer",
    "PruningExplorer",
    "TrainingDashboard",
]


def words(widget):
    return [text.text or "" for text in ElementTree.fromstring(widget.frame["svg"]).iter("text")]


def use(widget, label, option=None):
    """Send what the browser sends when a control is used."""
    (control,) = [control for control in widget.frame["controls"] if control["label"] == label]
    place = 0 if option is None else control["options"].index(option)
    widget._handle_custom_msg({"control": label, "place": place}, [])


def click(widget, *target):
    widget._handle_custom_msg({"click": list(target)}, [])


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def still(widget):
    return Image.open(io.BytesIO(base64.b64decode(widget._still_bundle()["image/png"])))


@pytest.mark.filterwarnings("ignore:Glyph")  # a machine may have no Chinese font for the still
@pytest.mark.parametrize("name", [*ON_A_SCENARIO, "BoundExplorer"])
def test_names_show_as_typed(name):
    graph = nx.path_graph(ODD, nx.DiGraph)
    scenario = cm.Scenario.from_graph(graph, root_types=ODD, transient_share=0)
    widget = getattr(widgets, name)(graph if name == "BoundExplorer" else scenario)
    assert set(ODD) <= set(words(widget))
    assert still(widget).width < 1500


@pytest.mark.parametrize("name", ON_A_SCENARIO)
@pytest.mark.parametrize(
    "scenario",
    [
        cm.Scenario.from_graph(nx.empty_graph(["only"], nx.DiGraph)),
        cm.Scenario.from_graph(nx.DiGraph([(0, (1, 2)), (0, "x" * 300)]), nx.empty_graph(2)),
        cm.Scenario.topology_free(),
    ],
    ids=["one type", "mixed names", "100 types"],
)
def test_any_scenario_draws(name, scenario):
    widget = getattr(widgets, name)(scenario)
    assert "nan" not in widget.frame["svg"]
    assert name == "EpisodePlayer" or widget.draw().height <= 490  # the player scrolls
    assert still(widget).width < 1500 and len(still(widget).getcolors()) > 10


@pytest.mark.parametrize("name", [*ON_A_SCENARIO, "BoundExplorer"])
@pytest.mark.parametrize("types", [1, 4, 10])
def test_random_clicks_meet_no_error_but_a_refusal(name, types):
    graph, rng = cm.graphs.random_dag(types, 2 * types - 2), np.random.default_rng(types)
    scenario = cm.Scenario.from_graph(graph, nx.path_graph(2), max_steps=10)
    widget = widgets.BoundExplorer() if name == "BoundExplorer" else getattr(widgets, name)(scenario)
    if name == "TrainingDashboard":
        widget.train(steps=50), widget.train(graph=None, steps=1)
    for _ in range(60):
        groups = [g for g in ElementTree.fromstring(widget.frame["svg"]).iter("g") if g.get("data-click")]
        controls = [c for c in widget.frame["controls"] if c["label"] and "Train" not in c["label"]]
        if groups and rng.random() < 0.5:
            group = groups[rng.integers(len(groups))]
            cell = [int(rng.integers(len(side))) for side in json.loads(group.get("data-grid", "[]"))[:2]]
            click(widget, *json.loads(group.get("data-click")), *cell)
        else:
            control = controls[rng.integers(len(controls))]
            use(widget, control["label"], rng.choice(control["options"]) if control["options"] else None)
        assert re.match("$|Refused|there is no edge|A mask must|This episode is over", widget.error)
        assert "nan" not in widget.frame["svg"]


def test_the_still_puts_each_shape_where_the_svg_does_and_reads_no_mathematics():
    drawing = Drawing(100, 60).place(Drawing().add(Path(box(0, 0, 10, 10, 2), "#FF0000")), 70, 40)
    assert 'transform="translate(70.0 40.0)"' in drawing.svg()
    drawing.add(Text(0, 10, r"$\nonsense$"))
    pixels = np.asarray(Image.open(io.BytesIO(png(drawing))).convert("RGB"), int)
    red = np.argwhere(pixels[..., 0] - pixels[..., 1] > 128)
    assert np.allclose((red.mean(axis=0) + 0.5) / 1.5 - MARGIN, [45, 75], atol=0.5)


@pytest.mark.parametrize("seed", range(3))
def test_the_player_scores_as_evaluate_does_and_undo_is_exact(seed):
    def first(observations, network, rng):
        return (network.counts(observations) > 0).argmax(axis=1)

    player = widgets.EpisodePlayer(SMALL, seed, {"first": first})
    start = player.active
    while not player.over:
        player.step("random")
        player.undo()
        player.repair(*next(iter(player.active)))
    expected = cm.evaluate(SMALL, first, 1, seed).reward[0]
    assert player.score == pytest.approx(expected) == player.scores["first"].score
    with pytest.raises(ValueError, match="over"):
        player.step("oracle")
    player.reset()
    assert (player.active, player.score) == (start, 0)


def test_the_player_hides_the_roots_until_asked():
    player = widgets.EpisodePlayer(SMALL)
    assert "★" not in player.frame["svg"]
    player.reveal = True
    assert {text.split()[1] for text in words(player) if text.startswith("★ ")} == {POWER, BOARD}


@pytest.mark.parametrize("storm", ["slow", "fast"])
def test_the_player_names_who_raised_each_alarm(storm):
    player = widgets.EpisodePlayer(FULL, 3)
    player.storm, player.reveal = storm, True
    alarms, names = player.turns[0].simulator.alarms, FULL.network.names
    assert player.scenario.latched == (storm == "fast") == (max(player.active.values()) == 1)
    pairs = [
        (site, alarms["site"][up]) for row, (site, up) in enumerate(alarms[["site", "parent"]]) if up != row
    ]
    expected = {"{1} on {0}, raised by {3} on {2}".format(*names(site), *names(up)) for site, up in pairs}
    tips = {
        json.loads(g.get("data-tip", '""')) for g in ElementTree.fromstring(player.frame["svg"]).iter("g")
    }
    assert expected == {tip for tip in tips if "raised by" in tip} != set()


@pytest.mark.parametrize("state", range(4))
def test_the_mask_table_follows_each_rule_and_says_why(state):
    explorer = widgets.MaskExplorer(SMALL)
    explorer.state = state
    table, near = explorer.table, SMALL.network.topology
    for row in table.itertuples():
        causes = [
            f"its cause {other.type} is on at {other.device}"
            for other in table.itertuples()
            if SMALL.graph.has_edge(other.type, row.type) and other.device in [row.device, *near[row.device]]
        ]
        assert row.mask == (not causes) and (row.mask or any(cause in row.why for cause in causes))
    assert np.allclose(table.policy, table["mask"] / table["mask"].sum())
    explorer.rule, explorer.k = "top-K", 1
    table = explorer.table
    assert (
        table["mask"].tolist()
        == (table.type == POWER).tolist()
        == table.why.str.contains("ranks 1 ").tolist()
    )


def test_the_mask_explorer_agrees_with_a_long_evaluation():
    explorer = widgets.MaskExplorer(SMALL)
    explorer.editor.reverse(POWER, BOARD)
    graphs = {"your graph": explorer.editor.graph, "true graph": SMALL.graph, "no mask": nx.DiGraph()}
    for name, row in explorer.results.iterrows():
        steps = cm.evaluate(SMALL, cm.policies.uniform(graphs[name]), 4000, seed=100).steps
        assert abs(row.steps - steps.mean()) < 2 * row["steps ±"]
        assert row["steps ±"] == pytest.approx(1.96 * steps.std() / 16, rel=0.4)


def test_a_trained_base_is_multiplied_by_a_soft_rule():
    def soft(observations, graph, network):
        return 0.25 + 0.75 * cm.masks.root_candidates(observations, graph, network)

    base = cm.train(SMALL, graph=None, steps=300, progress=False).policy
    explorer = widgets.MaskExplorer(SMALL, base=base, rules={"soft": soft})
    explorer.rule = "soft"
    table = explorer.table
    assert set(table["mask"]) == {0.25, 1} and table.base.nunique() > 1
    assert np.allclose(table.policy, table.base * table["mask"] / (table.base @ table["mask"]))


def test_a_rule_that_allows_nothing_is_said_to_be_ignored():
    explorer = widgets.MaskExplorer(SMALL, rules={"none": lambda *given: 0 * cm.masks.active(*given)})
    explorer.rule = "none"
    assert explorer.table.why.str.startswith("let through").all()


def test_an_error_in_a_rule_is_shown_and_keeps_the_edit():
    def fragile(observations, graph, network):
        return cm.masks.active(observations, graph, network) * (1 / len(graph.edges) > 0)

    explorer = widgets.MaskExplorer(SMALL, rules={"fragile": fragile})
    explorer.rule = "fragile"
    with pytest.raises(ZeroDivisionError):
        explorer.editor.preset("empty")
    assert "ZeroDivisionError" in explorer.error and not explorer.editor.graph.edges
    explorer.editor.undo()
    assert not explorer.error


def test_the_mask_explorer_counts_the_root_causes_that_an_edit_hides():
    explorer = widgets.MaskExplorer(SMALL)
    explorer.editor.preset("empty")
    assert "your mask allows {0} of {0} repairs".format(len(explorer.table)) in words(explorer)
    explorer.editor.preset("reversed")
    assert any("hides 2 of 2 root causes" in text for text in words(explorer))


def test_each_reversal_is_measured_and_a_state_that_it_changed_is_shown():
    explorer, starts = widgets.MaskExplorer(FULL), cm.Simulator(FULL, 128, 0).observe()
    true, shown = cm.masks.root_candidates(starts, FULL.graph, FULL.network), 0
    for edge in nx.transitive_reduction(FULL.graph).edges:
        explorer.editor.preset("true")
        explorer.editor.reverse(*edge)
        differs = (cm.masks.root_candidates(starts, explorer.editor.graph, FULL.network) != true).any(axis=1)
        assert explorer.hint == "Reversed {} → {}.".format(*edge)
        assert f"The mask differs in {differs.mean():.0%} of 128 start states." in words(explorer)
        assert differs[explorer.state] == differs.any() == any("(was " in text for text in words(explorer))
        shown += differs.any()
    assert shown >= 9  # the rest join types that have other causes on as well


def test_the_effect_of_an_edit_is_against_the_graph_before_it():
    explorer = widgets.MaskExplorer(SMALL)
    explorer.editor.preset("empty")
    before = explorer.results.reward["your graph"]
    explorer.editor.add(CLOCK, POWER)
    effect = explorer.effect
    assert effect.reward == pytest.approx(explorer.results.reward["your graph"] - before)
    assert effect["hidden before"] == 0 < effect.hidden and effect.reward < -effect["reward ±"] < 0


def test_a_click_is_drawn_once():
    explorer, frames = widgets.MaskExplorer(SMALL), []
    explorer.observe(frames.append, "frame")
    for k in (0, 1):
        click(explorer, "type", k)
    assert not explorer.editor.graph.has_edge(POWER, BOARD) and len(frames) == 2


def test_the_bound_explorer_takes_a_scenarios_graph_and_leaves_it_alone():
    assert widgets.BoundExplorer(SMALL.graph).pair.gap == 0
    assert SMALL.graph.edges[BOARD, LINK]["hop"] == 1


def test_two_explorers_share_nothing():
    first, second = widgets.MaskExplorer(SMALL), widgets.MaskExplorer(SMALL)
    before = second.draw().svg()
    first.editor.preset("reversed")
    first.rule = "top-K"
    assert first.results.reward["your graph"] < 0 and second.draw().svg() == before


def test_time_order_on_a_log_by_hand():
    network = cm.Network(("a", "b"), ("u", "v", "far"), (("u", "v"),))
    rows = [(0, "a", "u", 0), (0, "b", "v", 1), (0, "a", "u", 5), (0, "b", "far", -9)]
    rows += [(1, "a", "u", 3), (1, "b", "u", 2), (2, "a", "v", 0), (2, "b", "v", 7)]
    order = time_order(pd.DataFrame(rows, columns=["episode", "type", "device", "start"]), network)
    assert np.allclose(order, [[1 / 2, 2 / 3], [1 / 3, 1 / 2]])


def test_noise_breaks_time_order_and_leaves_att_alone():
    explorer = widgets.ATTExplorer(SMALL)
    expected = explorer.att.effect
    assert all(explorer.time_order.loc[edge] > 0.6 for edge in SMALL.graph.edges)
    explorer.noise = 5000  # beyond the slider
    assert explorer.noise == 5000 and min(explorer.time_order.loc[edge] for edge in SMALL.graph.edges) < 0.5
    assert np.array_equal(explorer.att.effect, expected)
    assert explorer.graph.edges == nx.transitive_closure(SMALL.graph).edges
    explorer.repairs = 1
    assert not explorer.graph.edges and "Too few repairs" in explorer.frame["svg"]


def test_more_repairs_show_more_pairs_and_a_rows_name_can_be_clicked():
    explorer, found = widgets.ATTExplorer(FULL), []
    for repairs in "100", "200", "300", "500", "1000", "2000", "3000", "4000":
        use(explorer, "repairs", repairs)
        found.append(len(explorer.graph.edges))
    assert found == sorted(set(found))
    groups = ElementTree.fromstring(explorer.frame["svg"]).iter("g")
    name = next(g for g in groups if g.get("data-click") and g.findtext("text") == "LTI")
    click(explorer, *json.loads(name.get("data-click")))
    assert explorer.cause == "LTI"


def test_a_fast_storm_has_its_own_evidence():
    explorer = widgets.ATTExplorer(SMALL)
    slow = explorer.att.effect
    use(explorer, "storm", "fast")
    assert np.array_equal(explorer.att.effect, widgets.ATTExplorer(SMALL.fast()).att.effect)
    assert not np.array_equal(explorer.att.effect, slow)


def test_pruning_trades_false_edges_for_missing_ones():
    explorer = widgets.PruningExplorer(SMALL)
    assert len(explorer.candidates.edges) == 6 and explorer.graph.edges == SMALL.graph.edges
    explorer.repairs = 5
    assert cm.compare_graphs(explorer.graph, SMALL.graph).recall < 1
    explorer = widgets.PruningExplorer(cm.Scenario.topology())
    default = cm.compare_graphs(explorer.graph, explorer.scenario.graph)
    explorer.penalty = 0.01
    assert cm.compare_graphs(explorer.graph, explorer.scenario.graph).precision < default.precision


def test_flipping_the_bits_of_an_edit_back_closes_its_gap():
    explorer = widgets.BoundExplorer()
    explorer.gamma = 0.5
    explorer.editor.reverse(POWER, BOARD)
    assert explorer.pair.gap == pytest.approx(theory.AlarmMDP(gamma=0.5).compare(explorer.editor.graph).gap)
    assert explorer.pair.gap > 0.01 and all(bound.holds for bound in explorer.bounds.values())
    with pytest.raises(ValueError, match="some repair"):
        explorer.flip([POWER, BOARD], BOARD)
    for others in [], [LINK], [CLOCK], [LINK, CLOCK]:
        explorer.flip([POWER, BOARD, *others], POWER)
        explorer.flip([POWER, BOARD, *others], BOARD)
    assert explorer.pair.gap == 0


def test_undo_takes_back_one_flip_and_a_pin_keeps_them():
    explorer = widgets.BoundExplorer()
    explorer.flip([POWER, BOARD], BOARD)
    first = explorer.flips
    explorer.flip([POWER, LINK], LINK)
    use(explorer, "Undo")
    assert explorer.flips == first != ()
    explorer.editor.pin(POWER, BOARD)
    assert explorer.flips == first
    explorer.editor.remove(LINK, CLOCK)
    assert explorer.flips == ()
    explorer.editor.undo()
    assert explorer.flips == first and explorer.pair.gap > 0


def test_the_dashboard_trains_as_train_does_and_replays_it():
    dashboard, drawn = widgets.TrainingDashboard(SMALL), []
    run = dashboard.train("a", steps=600, seed=3, callback=lambda _: drawn.append(dashboard.runs["a"].steps))
    assert run.episodes.equals(cm.train(SMALL, steps=600, seed=3, progress=False).episodes)
    assert drawn[0] < 600 and dashboard.runs == {"a": run} and "missing (0)" in words(dashboard)
    dashboard.replay = 0
    assert "missing (4)" in words(dashboard)
    dashboard.train("a", graph=None, steps=1)
    assert list(dashboard.runs) == ["a", "a (2)"] and {"a: 600 steps", "a (2): 1 step", "No graph"} <= set(
        words(dashboard)
    )
    click(dashboard, "show", "a")
    assert "Step 600" in words(dashboard)
    steps = cm.evaluate(SMALL, run.policy, 2000, seed=100).steps.mean()
    assert abs(dashboard.results.steps["a"] - steps) < 2 * dashboard.results["steps ±"]["a"]


def test_train_counts_once_stop_stops_and_a_run_goes_further():
    dashboard = widgets.TrainingDashboard(SMALL)
    dashboard.steps = 10**7
    dashboard.editor.pin(POWER, BOARD)
    use(dashboard, "Train"), use(dashboard, "Train")
    wait_for(lambda: dashboard.runs)
    assert dashboard.hint.startswith("Training") and not dashboard.error
    use(dashboard, "Stop")
    wait_for(lambda: not dashboard.training)
    ((label, run),) = dashboard.runs.items()
    assert label.endswith("1 pin") and words(dashboard).count("required (1)") == 2
    dashboard.steps = 100
    use(dashboard, "Train further")
    wait_for(lambda: not dashboard.training)
    assert {name: run.steps for name, run in dashboard.runs.items()} == {label: run.steps + 100}


def test_a_bad_run_leaves_the_axis_of_returns_alone_and_can_be_hidden():
    def ticks():
        text = words(dashboard)
        return text[text.index("return") : text.index("training steps")]

    dashboard = widgets.TrainingDashboard(FULL)
    dashboard.train("good", graph=FULL.graph, steps=1700)
    assert dashboard.train("bad", graph=FULL.graph.reverse(), steps=1700).episodes.reward.mean() < -10
    assert min(float(tick) for tick in ticks()[2:] if "k" not in tick) >= -5
    curves = dashboard.frame["svg"].count("stroke:#E69F00")
    click(dashboard, "hide", "bad")
    assert dashboard.hidden == ("bad",) and dashboard.frame["svg"].count("stroke:#E69F00") == curves - 4


def test_the_dashboard_keeps_an_interrupted_run_and_survives_a_bad_one():
    def interrupt(run):
        raise KeyboardInterrupt

    dashboard = widgets.TrainingDashboard(SMALL)
    assert 0 < dashboard.train("cut", callback=interrupt).steps < 500
    with pytest.raises(ValueError):
        dashboard.train(agent="typo")
    assert "typo" in dashboard.error and list(dashboard.runs) == ["cut"]


def test_the_train_button_takes_the_edited_graph_its_pins_and_eta():
    dashboard = widgets.TrainingDashboard(SMALL, editor := widgets.GraphEditor(SMALL))
    editor.pin(POWER, CLOCK)
    dashboard.source, dashboard.eta = "edited, then learned", 0.5
    assert dashboard.settings["graph"] == cm.Discovery(editor.graph, forbidden=[(POWER, CLOCK)], eta=0.5)


def test_the_cart_pole_score_rises_with_strength():
    explorer = widgets.CartPoleExplorer(learn_mask(strength=0))
    assert 18 < explorer.score < 27  # a random policy lasts about 22 steps
    explorer.strength = 1
    assert explorer.score > 475 and {"0%", "100%"} <= set(words(explorer))


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: widgets.EpisodePlayer(SMALL.graph), "must be a Scenario"),
        (lambda: widgets.EpisodePlayer(SMALL, policies={"mine": 3}), "mine"),
        (lambda: widgets.EpisodePlayer(SMALL).step("typo"), "oldest first"),
        (lambda: widgets.MaskExplorer(SMALL, widgets.GraphEditor(nx.DiGraph(["ab"]))), "differ"),
        (
            lambda: widgets.MaskExplorer(SMALL, base=cm.train(SMALL, steps=1, progress=False).policy),
            "graph=None",
        ),
        (lambda: setattr(widgets.MaskExplorer(SMALL), "base", "trained"), "uniform"),
        (lambda: widgets.BoundExplorer(cm.graphs.random_dag(8, 3)), "from 1 to 5"),
        (lambda: widgets.CartPoleExplorer(0.7), "CartPoleMask"),
    ],
)
def test_bad_input_is_named(attempt, message):
    with pytest.raises((TypeError, ValueError), match=message):
        attempt()
