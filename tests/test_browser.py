"""Every widget under the mouse, in real JupyterLab on a laptop's screen. Tests check what Python made of it."""

import os
from urllib.parse import urlsplit

import pytest
from lab import CHROMIUM, KERNEL, PATIENCE, click_cell, control, drag, open_lab, press, target
from playwright.sync_api import expect

pytestmark = [
    pytest.mark.browser,
    pytest.mark.skipif(not CHROMIUM and os.environ.get("CI") != "true", reason="Chromium is not on PATH"),
]
expect.set_options(timeout=1000 * PATIENCE)
START = """import networkx as nx, causalmask as cm
from causalmask.widgets import *
small, full, free = cm.Scenario.small(), cm.Scenario.topology(), cm.Scenario.topology_free()
"""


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


def choose(widget, label, option):
    control(widget, label).select_option(label=option)


def test_episode_player(lab):
    widget = lab.show(START + "w = EpisodePlayer(full); w")
    site = lab.value("int(w.turns[0].simulator.alarms['site'][-1])")
    target(widget, site).dblclick(delay=150)
    expect(widget).to_contain_text("Repairing")
    assert lab.value(f"[turn.story for turn in w.turns[1:]] == [w.turns[0].after({site}).story]")
    press(widget, "Undo")
    choose(widget, "policy", "oracle")
    for _ in range(lab.value("w.scores['oracle'].steps")):
        press(widget, "Step")
    lab.until("w.over and w.score == w.scores['oracle'].score")
    press(widget, "Reset")
    control(widget, "reveal who raised whom").click()
    expect(widget).to_contain_text("★")
    press(widget, "New storm")
    choose(widget, "storm", "fast")
    lab.until("(w.seed, len(w.turns), w.scenario.latched)", (1, 1, True))


def test_graph_editor(lab):
    widget = lab.show(START + "w = GraphEditor(small); w")
    target(widget, "type", 0).click()
    target(widget, "type", 3).click()
    expect(widget).to_contain_text("Added POWER_ALM → LTI.")
    click_cell(target(widget, "pair"), 3, 1)
    expect(widget.get_by_role("alert")).to_contain_text("LTI → BD_STATUS → ETH_LOS → LTI")
    expect(widget).to_contain_text("refused cycle (3)")
    target(widget, "pair", 2, 3).last.dblclick(delay=150)
    expect(widget).to_contain_text("Removed ETH_LOS → LTI.")
    expect(widget.locator(".causalmask-tip")).to_have_text("ETH_LOS → LTI: missing")
    assert lab.value("len(w.graph.edges)") == 4
    choose(widget, "click to", "pin")
    click_cell(target(widget, "pair"), 0, 1)
    choose(widget, "load", "empty")
    expect(widget).to_contain_text("Lifted the pin on POWER_ALM → BD_STATUS.")
    press(widget, "Undo")
    lab.until("(len(w.graph.edges), w.required)", (4, (("POWER_ALM", "BD_STATUS"),)))


def test_the_middle_of_each_of_94_arrows_hits_that_arrow(lab):
    widget, hits = lab.show(START + "w = MaskExplorer(full); w"), set()
    widget.scroll_into_view_if_needed()
    aim = """arrows => arrows.map(arrow => {
        const { x, y, width, height } = arrow.getBoundingClientRect();
        const hit = document.elementFromPoint(x + width / 2, y + height / 2).closest("[data-click]");
        return [arrow.dataset.click, hit.dataset.click];
    })"""
    for name in lab.value("w.editor.types"):
        choose(widget, "type", name)
        expect(widget.locator("text[transform*=rotate]")).to_have_text(name)
        hits |= set(map(tuple, widget.locator("[data-click^='[\"pair\",']").evaluate_all(aim)))
    assert len(hits) == 94 and all(aimed == hit for aimed, hit in hits)


def test_a_click_finds_its_cell_among_100_types(lab):
    widget = lab.show(START + "w = GraphEditor(free, nx.DiGraph()); w")
    click_cell(target(widget, "pair"), 97, 42)
    lab.until("list(w.graph.edges) == [(w.types[97], w.types[42])]")
    choose(widget, "edge to", lab.value("w.types[7]"))
    lab.until("w.graph.has_edge(w.types[97], w.types[7])")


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
    choose(widget, "click to", "reverse")
    click_cell(target(widget, "pair"), 0, 1)
    expect(widget).to_contain_text("0 (was 1)")
    lab.until("len(w.pending())", 0)  # the browser asks for each batch in turn
    expect(widget).to_contain_text(lab.value("f'from the same starts: {w.effect.reward:+.2f} ± '"))
    choose(widget, "mask rule", "top-K")
    expect(control(widget, "K")).to_be_enabled()
    drag(lab.page, control(widget, "K"))
    lab.until("w.k", 4)
    choose(widget, "mask rule", "broken")
    expect(widget.get_by_role("alert")).to_contain_text("ZeroDivisionError")
    choose(widget, "mask rule", "root candidates")
    expect(widget.get_by_role("alert")).to_have_count(0)
    assert lab.value("w.editor.graph.has_edge('BD_STATUS', 'POWER_ALM')")


@pytest.mark.parametrize(
    "code",
    [
        *(f"w = MaskExplorer({name}); w.editor.preset('reversed')" for name in ("small", "full", "free")),
        "w = TrainingDashboard(full); [w.train(steps=20) for _ in range(6)]",
        "w = EpisodePlayer(cm.Scenario.cascade())",
        "w = GraphEditor(free)",
        "w = ATTExplorer(full)",
        "w = PruningExplorer(full)",
        "w = BoundExplorer(nx.path_graph(5, nx.DiGraph))",
    ],
)
def test_a_widget_fits_the_window(lab, code):
    widget = lab.show(f"{START}{code}; w")
    assert widget.bounding_box()["height"] <= lab.page.locator(".jp-Notebook").bounding_box()["height"] <= 620
    scrolls = widget.locator(".causalmask-picture").evaluate("e => e.scrollHeight > e.clientHeight")
    assert not scrolls or "Dashboard" in code or "Player" in code  # these list any number of runs or alarms


def test_values_between_the_stops_stay_and_a_slider_still_moves_them(lab):
    widget = lab.show(START + "w = ATTExplorer(small); w")
    lab.value("setattr(w, 'repairs', 321), setattr(w, 'threshold', 0.07)")
    expect(widget.locator("output")).to_have_text(["321", "0.07", "0"])
    drag(lab.page, control(widget, "clock noise"))
    lab.until("(w.repairs, w.threshold, w.noise)", (321, 0.07, 1000))
    control(widget, "repairs").press("ArrowRight")
    lab.until("w.repairs", 500)
    target(widget, "cause", 2, 2).first.click()
    expect(widget).to_contain_text("Repairing ETH_LOS")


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
    drag(lab.page, control(widget, "clock noise"), steps=40)
    gate.touch()
    lab.until("w.noise", 1000)
    assert lab.value("len(seen)") <= 3


def test_a_new_page_takes_up_unfinished_work(lab):
    lab.show(START + "w = PruningExplorer(small); w")
    lab.command("docmanager:save")
    # As if the last page had closed before it could ask for the rest.
    lab.value("setattr(w, '_answer', lambda message: None), setattr(w, 'repairs', 777)")
    lab.page.wait_for_timeout(500)
    assert lab.value("delattr(w, '_answer') or len(w.pending())") > 0
    lab.reload()
    lab.until("len(w.pending())", 0)
    lab.errors.clear()  # of the requests that the reload cut short


def test_bound_and_cart_pole_explorers(lab):
    widget = lab.show(START + "w = BoundExplorer(); w")
    click_cell(target(widget, "bit"), 15, 3)
    lab.until("w.flips", ((15, 3),))
    expect(widget).to_contain_text(lab.value("f'gap {w.pair.gap:+.3f}'"))
    click_cell(target(widget, "bit"), 1, 3)
    expect(widget.get_by_role("alert")).to_contain_text("must allow some repair")

    widget = lab.show(START + "w = CartPoleExplorer(cm.cartpole.learn_mask()); w")
    drag(lab.page, control(widget, "strength"), 1, 0)
    lab.until("w.mask.strength", 0)
    expect(widget).to_contain_text(lab.value("f'Mask alone: {w.score:.1f} ±'"))


@pytest.mark.parametrize("how", ["Stop", "interrupt"])
def test_train_stops_and_a_double_click_trains_once(lab, how):
    widget = lab.show(START + "w = TrainingDashboard(small); w.steps = 10**7; w")
    widget.get_by_role("button", name="Train", exact=True).dblclick()
    expect(widget).to_contain_text("1. PPO")
    press(widget, "Stop") if how == "Stop" else lab.command("notebook:interrupt-kernel")
    expect(widget.get_by_role("button", name="Train further")).to_be_enabled()
    steps = lab.value("setattr(w, 'steps', 100) or w.runs[w.shown].steps")
    press(widget, "Train further")
    lab.until("(w.training, [run.steps for run in w.runs.values()])", (False, [steps + 100]))
    expect(widget).to_contain_text(lab.value("f'{w.results.reward.iloc[0]:.2f} ±'"))
    widget.locator("[data-click^='[\"hide\"']").click()
    lab.until("w.hidden == tuple(w.runs)")


def test_stop_also_ends_training_from_a_cell(lab):
    widget = lab.show(START + "w = TrainingDashboard(small); w")
    lab.page.evaluate(f"void {KERNEL}.requestExecute({{code: 'run = w.train(steps=10**7)'}})")
    expect(widget).to_contain_text("1. PPO")
    press(widget, "Stop")
    assert lab.value("run.interrupted and not w.training")


def test_a_server_without_anywidget_shows_the_still_picture(notebook):
    notebook.page.route("**/extensions/anywidget/**", lambda route: route.abort())
    notebook.reload()
    notebook.run(START + "GraphEditor(small)")
    output = notebook.page.locator(".jp-OutputArea").first
    expect(output).to_contain_text("error")
    assert output.inner_text().strip() == "A still picture: run this cell to use the widget."
    notebook.page.unroute_all()
    notebook.reload()
