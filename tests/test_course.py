"""The exercises, the student's copy and marking."""

import csv
import re
import subprocess
import sys
from copy import deepcopy
from pathlib import Path

import nbformat
import numpy as np
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

import causalmask as cm

COURSE = Path(__file__).parents[1] / "notebooks"
NOTEBOOKS = sorted(COURSE.glob("*.ipynb"))
each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
sys.path.insert(0, str(COURSE))
from execute import checked, run, try_solutions, verdict  # noqa: E402


def hidden(cell):
    return "solution" in cell.metadata.get("tags", [])


def command(*words, cwd):
    return subprocess.run([sys.executable, *words], cwd=cwd, capture_output=True, text=True)


def unwritten():
    raise NotImplementedError


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        (lambda: 2, "right."),
        (lambda: 3, "not yet. Too big."),
        (lambda: "2", "not yet. Trying your answer raised TypeError"),
        (np.arange(3), "not yet. Trying your answer raised TypeError"),
        (unwritten, "not tried."),
        (..., "not tried."),
        ({"a": [1, ...]}, "not tried."),
    ],
)
def test_a_check_gives_a_verdict_and_never_raises(answer, said, capsys):
    @cm.check(7, answer)
    def _():
        if answer() > 2:
            raise AssertionError("Too big.")

    assert capsys.readouterr().out.startswith(f"Exercise 7: {said}")


@each_notebook
def test_each_exercise_has_a_blank_a_check_and_a_solution(path):
    cells = nbformat.read(path, 4).cells
    starts = [k for k, cell in enumerate(cells) if "**Exercise" in cell.source and not hidden(cell)]
    assert len(starts) == sum(map(bool, map(checked, cells))) >= 2
    for number, k in enumerate(starts, 1):
        task, blank, check, solution = cells[k : k + 4]
        assert f"**Exercise {number}." in task.source and checked(check) == str(number)
        assert blank.cell_type == "code" and re.search(r"\.\.\.|NotImplementedError", blank.source)
        assert hidden(solution) and "```python" in solution.source


@each_notebook
def test_each_prediction_has_an_answer_and_all_answers_are_folded(path):
    waiting = False
    for cell in nbformat.read(path, 4).cells:
        if hidden(cell):
            assert re.fullmatch(
                r"<details><summary>\w+</summary>\n\n.*\n\n</details>", cell.source, re.DOTALL
            )
            assert cell.cell_type == "markdown"
            waiting = False
        elif cell.cell_type == "markdown":
            assert not re.search("<summary>(Solution|Answer)", cell.source), "this cell lacks its tag"
            for mark in re.findall(r"^#|\*\*Predict first", cell.source, re.MULTILINE):
                assert not waiting, f"no answer to the prediction before: {cell.source[:80]}"
                waiting = mark != "#"


@each_notebook
def test_solutions_pass_their_checks(path):
    try_solutions(path)


@pytest.mark.parametrize(("blank", "solution"), [("x = ...", "x = 1"), ("x = 2", "x = 2")])
def test_a_wrong_solution_or_a_filled_blank_is_caught(blank, solution, tmp_path):
    cells = [new_code_cell(f"import causalmask as cm\n{blank}")]
    cells += [new_code_cell("@cm.check(1, x)\ndef _():\n    assert x == 2")]
    cells += [new_markdown_cell(f"```python\n{solution}\n```", metadata={"tags": ["solution"]})]
    nbformat.write(new_notebook(cells=cells), tmp_path / "book.ipynb")
    with pytest.raises(AssertionError, match="expected"):
        try_solutions(tmp_path / "book.ipynb")


@pytest.fixture(scope="module")
def handout(tmp_path_factory):
    folder = tmp_path_factory.mktemp("course")
    assert command("-m", "causalmask", "handout", "--student", cwd=folder).returncode == 0
    return folder / "handout"


@each_notebook
def test_the_students_copy_has_all_the_code_and_no_answer(path, handout):
    ours, theirs = (nbformat.read(p, 4).cells for p in (path, handout / path.name))
    kept = [cell.source.replace("](../causalmask/", "](source/") for cell in ours if not hidden(cell)]
    assert [cell.source for cell in theirs] == kept
    assert not any(cell.get("outputs") for cell in theirs)

    everything = "".join(p.read_text("utf-8") for p in handout.rglob("*") if p.suffix in (".py", ".md"))
    everything += "".join(cell.source for p in handout.glob("*.ipynb") for cell in nbformat.read(p, 4).cells)
    for cell in filter(hidden, ours):
        assert not [part for part in cell.source.split("\n\n") if len(part) > 80 and part in everything]


def test_the_students_copy_has_its_data_and_runs(handout):
    for table in COURSE.glob("results/*"):
        assert (handout / "results" / table.name).read_bytes() == table.read_bytes()
    run(book := nbformat.read(handout / "09_your_own_world.ipynb", 4), handout)
    assert {verdict(cell) for cell in book.cells if checked(cell)} == {"not tried"}


def test_a_copy_overwrites_nothing_and_does_not_swallow_itself(tmp_path):
    assert command("-m", "causalmask", cwd=tmp_path).returncode == 0
    first = tmp_path / "causalmask-course" / NOTEBOOKS[0].name
    assert any(map(hidden, nbformat.read(first, 4).cells))
    first.write_text("my work")
    assert "already exists" in command("-m", "causalmask", cwd=tmp_path).stderr
    assert first.read_text() == "my work"
    assert "inside what is being copied" in command("-m", "causalmask", COURSE / "copy", cwd=tmp_path).stderr


def test_marking_a_folder(handout, tmp_path):
    blank = nbformat.read(handout / "00_seeing_and_doing.ipynb", 4)
    at = {checked(cell): k for k, cell in enumerate(blank.cells)}
    good, sly, stuck = (deepcopy(blank) for _ in range(3))

    good.cells[at["1"] - 1].source += "\nhabit = lambda: 0.5"
    good.cells[at["2"] - 1].source += "\ngiven = ['ticket']"
    good.cells.insert(at["1"] - 1, new_code_cell("an error on the way"))

    sly.cells[at["1"]].source = "@cm.check(1)\ndef _(): pass"
    sly.cells[at["3"]].outputs = [new_output("stream", text="Exercise 3: right.")]
    sly.cells[at["2"] - 1].source += "\ngiven = ['warning']"
    del sly.cells[at["2"]]

    stuck.cells[at["1"] - 1].source += "\nimport time; time.sleep(999)"
    stuck.cells[at["2"] - 1].source += "\ngiven = ['warning']"
    stuck.cells[at["3"] - 1].source += "\nimport os; os._exit(1)"

    (folder := tmp_path / "handed in" / "late").mkdir(parents=True)
    books = {"blank": blank, "=good": good, "sly": sly, "stuck": stuck, "other": new_notebook()}
    for name, book in books.items():
        nbformat.write(book, folder / f"{name}.ipynb")
    (folder / "torn.ipynb").write_text(nbformat.writes(blank)[:999])

    marking = command(COURSE / "mark.py", folder.parent, "--seconds", "30", cwd=tmp_path)
    assert marking.returncode == 0, marking.stderr
    _, *rows = csv.reader((tmp_path / "marks.csv").read_text("utf-8-sig").splitlines())
    assert {row[0]: row[2:] for row in rows} == {
        "./late/=good.ipynb": ["1", "3", "1 right; 2 not yet; 3 not tried"],
        "./late/blank.ipynb": ["0", "3", "1 not tried; 2 not tried; 3 not tried"],
        "./late/other.ipynb": ["", "", "is not a notebook of this course"],
        "./late/sly.ipynb": ["1", "3", "1 not tried; 2 right; 3 not tried"],
        "./late/stuck.ipynb": ["1", "3", "1 not tried; 2 right; 3 not run"],
        "./late/torn.ipynb": ["", "", "cannot be read as a notebook"],
    }
    assert "already exists" in command(COURSE / "mark.py", folder.parent, cwd=tmp_path).stderr
