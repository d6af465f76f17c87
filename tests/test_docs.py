"""The manual's examples run, its links lead somewhere, and its commands do what it says."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("notebooks/reference/*.md"))]
NOTEBOOKS = sorted(ROOT.glob("notebooks/*.ipynb"))


def prose(path):
    if path.suffix == ".md":
        return path.read_text("utf-8")
    return "\n".join(cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "markdown")


def examples(path):
    return re.findall(r"```python\n(.*?)```", prose(path), re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda path: path.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(examples(page)), {"__name__": "__main__"})


@pytest.mark.parametrize("page", PAGES + NOTEBOOKS, ids=lambda path: path.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#\s]+)[^)]*\)", prose(page))
    assert not [link for link in links if not (page.parent / link).exists()]


def test_the_teachers_command_removes_every_solution_and_no_exercise(tmp_path):
    command = re.search(r"^jupyter (nbconvert .*?) notebooks/\*.ipynb$", prose(PAGES[0]), re.MULTILINE)[1]
    subprocess.run([sys.executable, "-m", *shlex.split(command), *NOTEBOOKS], cwd=tmp_path, check=True)
    for path in NOTEBOOKS:
        cells, handout = (nbformat.read(p, 4).cells for p in (path, tmp_path / "handout" / path.name))
        exercises = [k for k, cell in enumerate(cells) if "**Exercise" in cell.source]
        assert len(exercises) >= 2 and all("solution" in cells[k + 1].metadata.tags for k in exercises)
        assert handout == [cell for cell in cells if "solution" not in cell.metadata.get("tags", [])]


def test_one_command_copies_the_course_and_overwrites_nothing(tmp_path):
    command = [sys.executable, "-m", "causalmask", "course"]
    subprocess.run(command, cwd=tmp_path, check=True)
    assert (tmp_path / "course/results/agents.csv").exists()
    (first := tmp_path / "course" / NOTEBOOKS[0].name).write_text("my work")
    again = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "already exists" in again.stderr and first.read_text() == "my work"
