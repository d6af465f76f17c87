"""Run notebooks and save their outputs: `python notebooks/execute.py [NOTEBOOK ...]` (all, by default)."""

import sys
import time
from pathlib import Path

import nbformat
from nbclient import NotebookClient

WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"


def execute(path: Path) -> None:
    book = nbformat.read(path, as_version=4)
    options = {"store_widget_state": False, "record_timing": False, "coalesce_streams": True}
    NotebookClient(book, resources={"metadata": {"path": path.parent}}, **options).execute()
    for cell in book.cells:
        if cell.cell_type == "code":
            # A saved widget has no kernel behind it: keep its still picture, and drop progress bars.
            for output in list(cell.outputs):
                if output.get("data", {}).pop(WIDGET_VIEW, None) and "image/png" not in output.data:
                    cell.outputs.remove(output)
    nbformat.write(book, path)


if __name__ == "__main__":
    for path in [Path(name) for name in sys.argv[1:]] or sorted(Path(__file__).parent.glob("*.ipynb")):
        began = time.perf_counter()
        execute(path)
        print(f"{path.name}: {time.perf_counter() - began:.0f} s")
