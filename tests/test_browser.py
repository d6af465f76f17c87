"""Every widget under the mouse, in real JupyterLab. Each test checks what Python made of the clicks."""

import os
from urllib.parse import urlsplit

import pytest
from lab import CHROMIUM, PATIENCE, click_cell, drag, open_lab, slider, target
from playwright.sync_api import expect

pytestmark = [
    pytest.mark.browser,
    pytest.mark.skipif(not CHROMIUM and os.environ.get("CI") != "true", reason="Chromium is not on PATH"),
]
expect.set_options(timeout=1000 * PATIENCE)
START = (
    "import networkx as nx, causalmask as cm\nfrom causalmask.widgets import *\nsmall = cm.Scenario.small()\n"
)


@pytest.fixture(scope="module")
def notebook():
    with open_lab() as lab:
        yield lab


@pytest.fixture
def lab(notebook):
    notebook.errors.clear()
    yield notebook
    assert notebook.errors == []
    assert {urlsplit(url.removeprefix("blob:")).hostname for url in notebook.requests} <= {"127.0.0.1", None}


def press(widget, label):
    widget.locator(f"button:text-is('{label}')").click()


def test_episode_player(lab):
    widget = lab.show(START + "w = EpisodePlayer(small); w")
    site = lab.value("int(w.turns[0].simulator.alarms['site'][-1])")
    target(widget, site).click()
    lab.until(f"w.turns[-1].story == w.turns[0].after({site}).story")
    expect(widget).to_contain_text("Repairing")
    press(widget, "Undo")
    lab.until("len(w.turns)", 1)
    widget.locator("select").select_option("oracle")
    lab.until("w.policy", "oracle")
    for _ in range(lab.value("w.scores['oracle'].steps")):
        press(widget, "Step")
    lab.until("w.over and w.score == w.scores['oracle'].score")
    press(widget, "Reset")
    widget.get_by_role("checkbox").check()
    expect(widget).to_contain_text("root cause")
    press(widget, "New storm")
    lab.until("(w.seed, len(w.turns), w.reveal)", (1, 1, True))


def test_graph_editor(lab):
    widget = lab.show(START + "w = GraphEditor(small); w")
    target(widget, "type", 0).click()
    target(widget, "type", 3).click()
    lab.until("w.graph.has_edge('POWER_ALM', 'LTI')")
    expect(widget).to_contain_text("false (1)")
    click_cell(target(widget, "pair"), 3, 1)
    expect(widget.get_by_role("alert")).to_contain_text("LTI → BD_STATUS → ETH_LOS → LTI")
    expect(widget).to_contain_text("refused cycle (3)")
    assert lab.value("len(w.graph.edges)") == 5
    press(widget, "reverse")
    lab.until("w.tool", "reverse")
    target(widget, "pair", 2, 3).last.click()
    lab.until("w.graph.has_edge('LTI', 'ETH_LOS')")
    press(widget, "pin")
    lab.until("w.tool", "pin")
    click_cell(target(widget, "pair"), 0, 1)
    click_cell(target(widget, "pair"), 1, 3)
    lab.until("(w.required, w.forbidden)", ((("POWER_ALM", "BD_STATUS"),), (("BD_STATUS", "LTI"),)))
    press(widget, "empty")
    lab.until("len(w.graph.edges)", 0)
    press(widget, "Undo")
    lab.until("(len(w.graph.edges), len(w.required))", (5, 1))


def test_a_click_finds_its_cell_among_100_types(lab):
    widget = lab.show(START + "w = GraphEditor(cm.Scenario.topology_free(), nx.DiGraph()); w")
    click_cell(target(widget, "pair"), 97, 42)
    lab.until("list(w.graph.edges) == [(w.types[97], w.types[42])]")


def test_names_show_as_typed_and_two_editors_share_nothing(lab):
    names = ["<b>", 'a"b', "$x$", "告警"]
    code = (
        f"import ipywidgets\ng = nx.path_graph({names}, nx.DiGraph); a, b = GraphEditor(g), GraphEditor(g)\n"
    )
    widget = lab.show(START + code + "ipywidgets.VBox([a, b])")
    for k, name in enumerate(names):
        expect(target(widget, "type", k).first).to_have_text(name)
    click_cell(target(widget, "pair").first, 3, 0)
    expect(widget.get_by_role("alert")).to_contain_text('告警 → <b> → a"b → $x$ → 告警')
    expect(widget.locator(".causalmask-tip").first).to_have_text("告警 → <b>")
    click_cell(target(widget, "pair").last, 0, 1)
    lab.until("(len(a.graph.edges), len(b.graph.edges))", (3, 2))
    assert widget.locator("b").count() == 0


def test_mask_explorer(lab):
    widget = lab.show(START + "w = MaskExplorer(small, rules={'broken': lambda *_: 1 / 0}); w")
    click_cell(target(widget, "pair"), 3, 0)
    expect(widget.get_by_role("alert")).to_contain_text("cycle")
    expect(widget).to_contain_text("refused cycle")
    target(widget, "type", 0).click()
    expect(widget).to_contain_text("Now click the effect of POWER_ALM")
    target(widget, "type", 1).click()
    lab.until("len(w.editor.graph.edges)", 3)
    press(widget, "reversed")
    expect(widget).to_contain_text("masked: its cause LTI")
    lab.until("len(w.pending())", 0)  # the browser asks for each batch in turn
    expect(widget).to_contain_text(lab.value("f\"{w.results.steps['your graph']:.1f} ± \""))
    widget.get_by_label("rule").select_option("top-K")
    lab.until("w.rule", "top-K")
    expect(slider(widget, "K").locator("..")).not_to_have_attribute("disabled", "")
    drag(lab.page, slider(widget, "K"), 200)
    lab.until("w.k", 4)
    expect(widget).not_to_contain_text("masked:")
    widget.get_by_label("rule").select_option("broken")
    expect(widget.get_by_role("alert")).to_contain_text("ZeroDivisionError")
    widget.get_by_label("rule").select_option("root candidates")
    expect(widget.get_by_role("alert")).to_have_count(0)
    assert lab.value("w.editor.graph.has_edge('LTI', 'ETH_LOS')")


def test_an_edit_and_its_score_share_a_laptop_screen(lab):
    widget = lab.show(START + "w = MaskExplorer(cm.Scenario.topology()); w")
    parts = [widget, target(widget, "pair"), widget.get_by_text("no mask").last]
    whole, *boxes = (part.bounding_box() for part in parts)
    assert max(box["y"] + box["height"] for box in boxes) - whole["y"] < 640


def test_evidence_explorers(lab):
    widget = lab.show(START + "w = ATTExplorer(small); w")
    expect(widget).to_contain_text("backwards (0)")
    drag(lab.page, slider(widget, "clock noise"), 200)
    lab.until("w.noise", 1000)
    expect(widget).to_contain_text(lab.value("f'{w.time_order.LTI.ETH_LOS:.0%}first'"))
    click_cell(target(widget, "cause"), 2, 0)
    expect(widget).to_contain_text("Repairing ETH_LOS")
    drag(lab.page, slider(widget, "repairs"), -200)
    drag(lab.page, slider(widget, "threshold"), -200)
    lab.until("(w.repairs, w.threshold)", (10, 1e-8))

    widget = lab.show(START + "w = PruningExplorer(small); w")
    drag(lab.page, slider(widget, "penalty ×"), 200)
    lab.until("(w.penalty, len(w.graph.edges))", (1000, 0))
    expect(widget).to_contain_text("missing (4)")


def test_a_drag_leaves_no_queue_of_stale_work(lab, tmp_path):
    gate = tmp_path / "open"
    code = f"""import os, time
w, seen = ATTExplorer(small), []
def stall(change):
    seen.append(change.new)
    while not os.path.exists({str(gate)!r}):
        time.sleep(0.01)
w.observe(stall, "noise"); w"""
    widget = lab.show(START + code)
    drag(lab.page, slider(widget, "clock noise"), 120, steps=40)
    gate.touch()
    lab.until("w.noise", 1000)
    assert lab.value("len(seen)") <= 3


def test_bound_explorer(lab):
    widget = lab.show(START + "w = BoundExplorer(); w")
    target(widget, 15, 3).click()
    lab.until("w.flips", ((15, 3),))
    expect(widget).to_contain_text(lab.value("f'gap {w.pair.gap:+.3f}'"))
    target(widget, 1, 3).click()
    expect(widget.get_by_role("alert")).to_contain_text("must allow some repair")
    drag(lab.page, slider(widget, "discount γ"), 200)
    click_cell(target(widget, "pair"), 0, 1)
    lab.until("(w.gamma, w.flips, len(w.editor.graph.edges))", (0.99, (), 3))


def test_training_dashboard(lab):
    code = "w = TrainingDashboard(small, GraphEditor(small, small.graph.reverse())); w.steps = 500; w"
    widget = lab.show(START + code)
    press(widget, "Train")
    lab.until("[run.steps for run in w.runs.values()]", [500])
    drag(lab.page, slider(widget, "replay"), -200)
    expect(widget).to_contain_text("Step 0")
    widget.get_by_label("graph", exact=True).select_option("edited, fixed")
    lab.until("w.source", "edited, fixed")
    press(widget, "Train")
    lab.until(
        "[(run.steps, ('LTI', 'ETH_LOS') in run.graph.edges) for run in w.runs.values()]",
        [(500, False), (500, True)],
    )
    expect(widget).to_contain_text("false (4)")
    widget.get_by_label("graph of").select_option(index=0)
    lab.until("w.shown", "PPO, learned graph, η = 0.15")
    assert lab.value("w.train('from a cell', steps=100).steps") == 100
    expect(widget.locator("svg")).to_contain_text("from a cell")
    press(widget, "Clear runs")
    lab.until("w.runs", {})


def test_cart_pole_explorer(lab):
    widget = lab.show(
        START
        + "from causalmask.experiments.cartpole import learn_mask\nw = CartPoleExplorer(learn_mask()); w"
    )
    drag(lab.page, slider(widget, "strength"), -200)
    lab.until("w.mask.strength", 0)
    expect(widget).to_contain_text(lab.value("f'Mask alone: {w.score:.0f} ±'"))
