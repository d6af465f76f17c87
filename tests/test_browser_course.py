"""Each notebook as a student meets it: Run All, look, save, and come back to a new kernel."""

import os
import shutil
from pathlib import Path

import pytest
from lab import CHROMIUM, KERNEL, PATIENCE, open_lab
from playwright.sync_api import expect

pytestmark = [
    pytest.mark.browser,
    pytest.mark.skipif(not CHROMIUM and os.environ.get("CI") != "true", reason="Chromium is not on PATH"),
]
FOLDER = Path(__file__).parents[1] / "notebooks"
NAMES = [path.name for path in sorted(FOLDER.glob("*.ipynb")) if "widgets" in path.read_text("utf-8")]
# Keep every widget that is made, and everything that the page says to one.
SPY = """import ipywidgets
_made, _heard = [], []
def _watch(widget):
    _made.append(widget)
    hear = widget._handle_msg
    widget._handle_msg = lambda message: (_heard.append(message["content"]["data"]), hear(message))
ipywidgets.Widget.on_widget_constructed(_watch)"""
OUTPUTS = "[...jupyterapp.shell.currentWidget.model.cells].flatMap(cell => cell.outputs?.toJSON() ?? [])"


@pytest.mark.parametrize("name", NAMES)
def test_run_all_then_come_back(name, tmp_path):
    with open_lab(shutil.copytree(FOLDER, tmp_path / "course"), name) as lab:
        lab.value(f"exec({SPY!r}, globals())")
        lab.command("notebook:run-all-cells")
        assert not [output["evalue"] for output in lab.page.evaluate(OUTPUTS) if "evalue" in output]
        stills, live = lab.page.locator(".causalmask-still"), lab.page.locator(".causalmask:visible")
        expect(live).to_have_count(count := stills.count(), timeout=1000 * PATIENCE)
        room = lab.page.locator(".jp-Notebook").bounding_box()["height"]
        assert count and all(widget.bounding_box()["height"] <= room for widget in live.all())
        assert not any(still.is_visible() for still in stills.all())
        assert lab.value("[w.error for w in _made if getattr(w, 'error', '')]") == []
        # Asking for pending work is all that the page may do unbidden, so each trait is as the cells left it.
        assert lab.value("[data for data in _heard if 'ticket' not in data.get('content', {})]") == []

        lab.page.evaluate(f"async () => {{ await {KERNEL}.restart() }}")
        lab.reload()
        expect(lab.page.locator(".causalmask-still:visible")).to_have_count(count, timeout=1000 * PATIENCE)
        expect(lab.page.get_by_text("Loading widget")).to_have_count(0, timeout=1000 * PATIENCE)
        shown = lab.page.locator(".jp-Notebook").inner_text()
        assert "model not found" not in shown and shown.count("run this cell to use the widget") == count
