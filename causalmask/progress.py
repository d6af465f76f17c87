"""One kind of progress bar, for notebooks and terminals alike."""

import sys
from typing import Any

from tqdm import tqdm


class _CellBar(tqdm):
    """Plain text in a cell's output. A widget would leave an error there once its kernel had gone."""

    output: Any = None

    def display(self, msg: str | None = None, pos: int | None = None) -> None:
        from IPython.display import display

        self.output = self.output or display({}, raw=True, display_id=True)
        self.output.update({} if msg == "" else {"text/plain": str(self)}, raw=True)  # closing sends ""


def progress_bar(total: int, show: bool = True, unit: str = "step") -> tqdm:
    """A bar that is gone when its work is done."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    bar = _CellBar if hasattr(shell, "kernel") else tqdm
    return bar(total=total, disable=not show, unit=unit, leave=False)
