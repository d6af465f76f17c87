"""Click-to-picture times in real JupyterLab, and what the dashboard costs: `python tests/benchmarks/widgets.py`."""

import sys
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).parents[1]))
from lab import click_cell, control, drag, open_lab, target

REPEATS = 9
START = """import time, causalmask as cm
from causalmask.widgets import *
from causalmask.experiments.cartpole import learn_mask
main, free = cm.Scenario.topology(), cm.Scenario.topology_free()
"""
# From the browser's own stamp on the press, to the end of the first frame that shows the last picture
# changed and without the `unwanted` words.
STOPWATCH = """([event, unwanted]) => { window.lap = new Promise((resolve, reject) => {
    setTimeout(() => reject("the picture never changed"), 30000);
    const picture = [...document.querySelectorAll(".causalmask-picture")].at(-1);
    document.addEventListener(event, ({ timeStamp }) => new MutationObserver((_, observer) => {
        if (unwanted && picture.textContent.includes(unwanted)) return;
        observer.disconnect();
        requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - timeStamp)));
    }).observe(picture, { childList: true }), { capture: true, once: true });
}) }"""
TRAINING = """w = TrainingDashboard(main)
def seconds(train, **keywords):
    began = time.perf_counter()
    train(**keywords)
    return time.perf_counter() - began
switches = []
w.observe(lambda _: switches.append(time.perf_counter()), "training")
cm.train(main, steps=500, progress=False)
w"""


def cell(widget, k):
    click_cell(target(widget, "pair"), 0, k + 1)


def bad_edit(widget, k):
    """A new graph each time, among those whose episodes are long and so slowest to play."""
    click_cell(target(widget, "pair"), k + 1, 0)


def alarm(widget, k):
    widget.locator("[data-click]").last.click()


def bit(widget, k):
    click_cell(target(widget, "bit"), 15, 1 + k % 3)


def key(label, name):
    return lambda widget, k: control(widget, label).press(name)


MASK = "w = MaskExplorer(main); w.editor.view = 'matrix'; w"
REVERSED = f"{MASK}.editor.preset('reversed'); w"
# What is timed, its limit in ms, the widget, the action, the event that starts the clock, and words to wait out.
CASES = [
    ("repair an alarm", 100, "w = EpisodePlayer(main); w", alarm, "mousedown", ""),
    ("edit, 18 types", 100, "w = GraphEditor(main); w", cell, "mousedown", ""),
    ("edit, 100 types", 100, "w = GraphEditor(free); w", cell, "mousedown", ""),
    ("edit to mask", 100, MASK, cell, "mousedown", ""),
    ("K to mask", 100, "w = MaskExplorer(main); w.rule = 'top-K'; w", key("K", "ArrowRight"), "keydown", ""),
    ("flip a bit, to bounds", 100, "w = BoundExplorer(); w", bit, "mousedown", ""),
    ("edit to first scores", 500, MASK, cell, "mousedown", "plays0 episodes"),
    ("the same, reversed graph", 500, REVERSED, bad_edit, "mousedown", "plays0 episodes"),
    ("clock noise to ATT", 500, "w = ATTExplorer(main); w", key("clock noise", "ArrowRight"), "keydown", ""),
    (
        "penalty to pruned graph",
        500,
        "w = PruningExplorer(main); w.penalty = 100; w",
        key("penalty", "ArrowLeft"),
        "keydown",
        "",
    ),
    (
        "data to pruned graph",
        500,
        "w = PruningExplorer(main); w.repairs = 4000; w",
        key("repairs", "ArrowLeft"),
        "keydown",
        "",
    ),
    (
        "cart-pole strength",
        500,
        "w = CartPoleExplorer(learn_mask()); w",
        key("strength", "ArrowLeft"),
        "keydown",
        "",
    ),
]


def latencies(lab, code, act, event, unwanted):
    widget = lab.show(START + code)
    for k in range(REPEATS):
        lab.until("len(w.pending())", 0)
        lab.page.wait_for_timeout(100)
        lab.page.evaluate(STOPWATCH, [event, unwanted])
        act(widget, k)
        yield lab.page.evaluate("window.lap")


def main():
    with open_lab() as lab:
        print(f"{'milliseconds':28}{'median':>8}{'worst':>8}{'limit':>8}")
        for name, limit, *case in CASES:
            times = list(latencies(lab, *case))
            print(f"{name:28}{median(times):8.0f}{max(times):8.0f}{limit:8}", flush=True)

        widget = lab.show(START + "w, seen = ATTExplorer(main), []; w.observe(seen.append, 'noise'); w")
        drag(lab.page, control(widget, "clock noise"), steps=40)
        released = lab.page.evaluate("performance.now()")
        lab.until("w.noise", 1000)
        lag = lab.page.evaluate("performance.now()") - released
        print(
            f"\nA drag over 40 stops: {lab.value('len(seen)')} refits, the last done {lag:.0f} ms after release"
        )

        lab.show(START + TRAINING)
        both = (
            "seconds(cm.train, scenario=main, progress=False), seconds(w.train), switches[-1] - switches[-2]"
        )
        bare, whole, watched, _ = zip(*(lab.value(f"{both}, w.clear()") for _ in range(7)), strict=True)
        slowdown = median(w / b - 1 for b, w in zip(bare, watched, strict=True))
        print(f"12,000 steps: {median(bare):.2f} s bare, {median(watched):.2f} s in the dashboard")
        print(f"With the run's evaluation and the still picture: {median(whole):.2f} s")
        print(f"Slowdown, the median over pairs: {slowdown:+.1%} (limit 10%)")


if __name__ == "__main__":
    main()
