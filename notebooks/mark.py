"""Mark every notebook under a folder, by running it with the course's own checks. This runs students' code."""

import argparse
import csv
import shutil
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
from execute import COURSE, checked, run, verdict
from nbclient.exceptions import CellTimeoutError, DeadKernelError
from nbformat import NotebookNode


def sources(book: NotebookNode, kind: str) -> set[str]:
    return {cell.source for cell in book.cells if cell.cell_type == kind}


def mark(book: NotebookNode, original: NotebookNode, seconds: int) -> dict[str, str]:
    """Each exercise's verdict. Saved outputs count for nothing, and nor do the student's copies of the checks."""
    checks = {
        checked(cell): nbformat.v4.new_code_cell(cell.source) for cell in original.cells if checked(cell)
    }
    if sources(book, "code") == sources(original, "code"):
        return dict.fromkeys(checks, "not tried")
    for number, check in checks.items():
        places = [k + 1 for k, cell in enumerate(book.cells) if checked(cell) == number]
        book.cells.insert(max(places, default=len(book.cells)), check)
    interrupted = {"ename": "Timeout", "evalue": "", "traceback": []}
    with TemporaryDirectory() as scratch, suppress(DeadKernelError, CellTimeoutError):
        folder = shutil.copytree(
            COURSE, Path(scratch) / "course", ignore=shutil.ignore_patterns(".*", "*.ipynb")
        )
        run(
            book,
            folder,
            allow_errors=True,
            timeout=seconds,
            interrupt_on_timeout=True,
            error_on_timeout=interrupted,
        )
    return {number: verdict(check) for number, check in checks.items()}


def row(path: Path, originals: dict[str, NotebookNode], seconds: int) -> list[object]:
    try:
        book = nbformat.read(path, as_version=4)
        prose = sources(book, "markdown")
    except (ValueError, AttributeError, TypeError, nbformat.ValidationError):
        return ["", "", "", "cannot be read as a notebook"]
    # Files get renamed on their way to a teacher, so a notebook is known by its prose.
    shared = {name: len(prose & sources(original, "markdown")) for name, original in originals.items()}
    name = max(shared, key=shared.__getitem__)
    if not shared[name]:
        return ["", "", "", "is not a notebook of this course"]
    verdicts = mark(book, originals[name], seconds)
    details = "; ".join(f"{number} {said}" for number, said in verdicts.items())
    return [name, list(verdicts.values()).count("right"), len(verdicts), details]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("table", nargs="?", type=Path, default="marks.csv")
    parser.add_argument("--seconds", type=int, default=120, help="interrupt a cell after this long")
    options = parser.parse_args()
    paths = [
        path for path in sorted(options.folder.rglob("*.ipynb")) if ".ipynb_checkpoints" not in path.parts
    ]
    if not paths:
        parser.error(f"there are no notebooks under {options.folder}")
    if options.table.exists():
        parser.error(f"{options.table} already exists, and may hold your marks: name a new file")
    originals = {path.stem: nbformat.read(path, as_version=4) for path in COURSE.glob("*.ipynb")}
    with options.table.open("w", encoding="utf-8-sig", newline="", buffering=1) as file:
        table = csv.writer(file)
        table.writerow(["file", "notebook", "right", "out of", "exercises"])
        for path in paths:
            # The "./" keeps a spreadsheet from reading a file's name as a formula.
            marks = [
                f"./{path.relative_to(options.folder).as_posix()}",
                *row(path, originals, options.seconds),
            ]
            table.writerow(marks)
            print(*marks, sep="\t")
