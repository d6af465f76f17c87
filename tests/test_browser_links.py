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
    || jupyterapp.docRegistry && decodeURI(location.pathname).endsWith('/tree/' + path)"""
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
        text = "\n".join(
            cell.source for cell in nbformat.reads(text, 4).cells if not cell.metadata.get("tags")
        )
    return sorted(set(re.findall(r"(?<!!)\[[^\]]*\]\((?!https?:|#)([^)#\s]+)[^)]*\)", text)))


@pytest.mark.parametrize("install", [from_a_clone, from_a_copy])
def test_every_link_opens(install, tmp_path):
    served, course, arguments = install(tmp_path)
    with open_lab(served, (course / FIRST).relative_to(served).as_posix(), arguments) as lab:
        for page in sorted([*course.glob("*.ipynb"), *course.glob("reference/*.md")]):
            factory = "Notebook" if page.suffix == ".ipynb" else "Markdown Preview"
            for link in links(page):
                path, target = page.relative_to(served), (page.parent / link).resolve()
                lab.command(
                    "docmanager:open", path=path.as_posix(), factory=factory, kernelPreference=NO_KERNEL
                )
                anchor = lab.page.locator(f".jp-MainAreaWidget:visible a[href*='{target.name}']")
                anchor.first.dispatch_event("click")
                lab.page.wait_for_function(OPENED, arg=target.relative_to(served).as_posix())
                assert not lab.page.locator(".jp-Dialog").all_inner_texts(), f"{link} in {page.name}"
            lab.command("application:close-all")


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
