"""Run notebooks and save their outputs, or try their solutions."""

import argparse
import re
import time
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from nbformat import NotebookNode

COURSE = Path(__file__).parent
WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"


def run(book: NotebookNode, folder: Path, **options: object) -> None:
    options |= {"store_widget_state": False, "record_timing": False, "coalesce_streams": True}
    NotebookClient(book, kernel_name="python3", resources={"metadata": {"path": folder}}, **options).execute()


def checked(cell: NotebookNode) -> str | None:
    """The number of the exercise that this cell checks, if it is a check."""
    found = cell.cell_type == "code" and re.search(r"^@cm\.check\(\s*(\d+)", cell.source, re.MULTILINE)
    return found[1] if found else None


def verdict(check: NotebookNode) -> str:
    """What a check said last: "right", "not yet" or "not tried". It is "not run" if it said nothing."""
    printed = "".join(output.get("text", "") for output in check.outputs)
    return ["not run", *re.findall(r"Exercise \d+: (right|not yet|not tried)\.", printed)][-1]


def save_outputs(path: Path) -> None:
    book = nbformat.read(path, as_version=4)
    run(book, path.parent)
    for cell in book.cells:
        # A saved widget has no kernel behind it: keep its still picture, and drop the rest and progress bars.
        for output in [output for output in cell.get("outputs", []) if "data" in output]:
            live = output.data.pop(WIDGET_VIEW, None)
            if "image/png" in output.data:
                output.data.pop("text/html", None)
            elif live or not output.data:
                cell.outputs.remove(output)
    nbformat.write(book, path)


def try_solutions(path: Path) -> NotebookNode:
    """Run the code in every solution and answer. Each check must say "not tried" before, and "right" after."""
    book, cells, expected = nbformat.read(path, as_version=4), [], []
    for before, cell in zip([None, *book.cells], book.cells, strict=False):
        cells.append(cell)
        if "solution" in cell.metadata.get("tags", []):
            cells += map(
                nbformat.v4.new_code_cell, re.findall(r"```python\n(.*?)```", cell.source, re.DOTALL)
            )
            if checked(before):
                cells.append(nbformat.v4.new_code_cell(before.source))
                expected += [(before, "not tried"), (cells[-1], "right")]
    book.cells = cells
    run(book, path.parent)
    for check, wanted in expected:
        assert verdict(check) == wanted, f"{path.name}: expected '{wanted}', and got {check.outputs}"
    return book


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("notebooks", nargs="*", type=Path, default=sorted(COURSE.glob("*.ipynb")))
    parser.add_argument("--solutions", action="store_true", help="try the solutions, and save nothing")
    options = parser.parse_args()
    for path in options.notebooks:
        began = time.perf_counter()
        (try_solutions if options.solutions else save_outputs)(path)
        print(f"{path.name}: {time.perf_counter() - began:.0f} s")
