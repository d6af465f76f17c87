"""The course in real JupyterLab: every link opens, and answers stay folded."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from lab import CHROMIUM, PATIENCE, open_lab, target
from playwright.sync_api import expect

pytestmark = [
    pytest.mark.browser,
    pytest.mark.skipif(not CHROMIUM and os.environ.get("CI") != "true", reason="Chromium is not on PATH"),
]
expect.set_options(timeout=1000 * PATIENCE)
ROOT, FIRST = Path(__file__).parents[1], "00_seeing_and_doing.ipynb"
OPENED = """path => document.querySelector('.jp-Dialog')
    || jupyterapp.shell.currentWidget?.context?.isReady && jupyterapp.shell.currentWidget.context.path == path"""
NO_KERNEL = {"shouldStart": False, "canStart": False}


def from_a_clone(folder):
    for part in "notebooks", "causalmask":
        shutil.copytree(ROOT / part, folder / part, ignore=shutil.ignore_patterns(".*", "__pycache__"))
    commands = set(re.findall(r"jupyter-lab (.*)", (ROOT / "README.md").read_text("utf-8")))
    assert len(commands) == 1
    return folder, folder / "notebooks", commands.pop().split()


def from_a_copy(folder):
    subprocess.run([sys.executable, "-m", "causalmask", "copy", "--student"], cwd=folder, check=True)
    return folder / "copy", folder / "copy", [str(folder / "copy")]


def links(page):
    text = page.read_text("utf-8")
    if page.suffix == ".ipynb":
        cells = [cell for cell in nbformat.reads(text, 4).cells if cell.cell_type == "markdown"]
        text = "\n".join(cell.source for cell in cells)
    return sorted(set(re.findall(r"(?<!!)\[[^\]]*\]\((?!https?:|#)([^)#\s]+)[^)]*\)", text)))


@pytest.mark.parametrize("install", [from_a_clone, from_a_copy])
def test_every_link_opens(install, tmp_path):
    served, course, arguments = install(tmp_path)
    with open_lab(served, (course / FIRST).relative_to(served).as_posix(), arguments) as lab:
        anchors = {}
        for page in sorted([*course.glob("*.ipynb"), *course.glob("reference/*.md")]):
            path = page.relative_to(served).as_posix()
            factory = "Notebook" if page.suffix == ".ipynb" else "Markdown Preview"
            lab.command("docmanager:open", path=path, factory=factory, kernelPreference=NO_KERNEL)
            lab.page.wait_for_function(OPENED, arg=path)
            tab = lab.page.locator(f"[id='{lab.page.evaluate('jupyterapp.shell.currentWidget.id')}']")
            for link in links(page):
                inside = (page.parent / link).resolve().relative_to(served).as_posix()
                anchor = tab.locator(f"a[href*='/files/{inside}']").first
                anchors[page.name, inside] = anchor.element_handle()

        for (name, inside), anchor in anchors.items():
            anchor.dispatch_event("click")
            if (served / inside).is_dir():
                expect(lab.page.locator(".jp-DirListing")).to_contain_text(min(os.listdir(served / inside)))
            else:
                lab.page.wait_for_function(OPENED, arg=inside)
            assert not lab.page.locator(".jp-Dialog").all_inner_texts(), f"{inside}, from {name}"


def test_the_primer_hides_its_answers_and_its_picture_can_be_intervened_on(tmp_path):
    shutil.copy(ROOT / "notebooks" / FIRST, tmp_path)
    with open_lab(tmp_path, FIRST) as lab:
        lab.command("notebook:run-all-cells")
        notebook, picture = lab.page.locator(".jp-Notebook"), lab.page.locator(".causalmask:visible")
        expect(picture).to_contain_text("do reboot = 1")
        for value in 1, 0:
            target(picture, "type", 3).click()
            expect(picture).to_contain_text(f"do ticket = {value}")

        shown = notebook.inner_text()
        assert (
            shown.count("not tried.") == 3 and "Toss a coin" not in shown and "raises all three" not in shown
        )
        notebook.locator("summary", has_text="Solution").first.click()
        expect(notebook.locator("details[open]")).to_contain_text("Toss a coin", use_inner_text=True)
